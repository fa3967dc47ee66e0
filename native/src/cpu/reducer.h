// Carries out a ReducePlan: combines its leaves, shares them among threads and writes the results.
#pragma once

#include <cstring>
#include <memory>

#include "core/parallel.h"
#include "cpu/box_folder.h"

namespace ringops::cpu {

/// Takes accumulators to their places in an output.
class Results {
 public:
  /// Each accumulator is divided by `divisor`. `refines` is as in ReduceProblem.
  Results(const View& x, AxisSet axes, const View& out, DType accumulator, int64_t divisor,
          bool refines = false);

  /// Writes `count` outputs, from number `first` on. It overwrites `acc`.
  void write(char* acc, int64_t first, int64_t count) const;

  bool bypasses_cache() const { return bypass_cache_; }

 private:
  template <typename Estimate, typename Mean>
  void refine(const char* sums, int64_t first, int64_t count) const;

  Loops<1> loops_;
  char* const data_;
  const int64_t item_;
  const ConvertKernel convert_;
  const int64_t divisor_;
  const bool refines_;
  const bool converts_;
  const bool bypass_cache_;
};

/// Each thread makes a Worker(job), whose fold(box, acc, first) makes the accumulators of one leaf.
/// It takes up to chain() leaves in a row, and adds those after the first to `acc`.
template <typename Worker, typename Job>
class Reducer {
 public:
  Reducer(const ReducePlan& plan, const Folding& folding, const Results& results, const Job& job)
      : plan_(plan), merge_(folding.partial.merge), results_(results), job_(job) {}

  /// `work` is as for parallel_for. A null workspace is allocated if one is needed.
  void run(int64_t work, char* workspace) const {
    if (plan_.parts == 1) {
      return for_each(plan_.tiles, work, [&](Worker& worker, int64_t index, char* acc) {
        const Tile tile(plan_, index);
        fold_leaves(worker, tile, 0, plan_.leaves, acc);
        results_.write(acc, tile.box.start[kIndex], tile.outputs);
      });
    }

    std::unique_ptr<char[]> owned(workspace ? nullptr : new char[plan_.workspace_bytes()]);
    if (!workspace) workspace = owned.get();
    const auto part = [&, bytes = plan_.tile_bytes()](int64_t tile, int64_t index) {
      return workspace + (tile * plan_.parts + index) * bytes;
    };
    for_each(plan_.tiles * plan_.parts, work, [&](Worker& worker, int64_t task, char* acc) {
      const int64_t index = task / plan_.tiles;
      const Tile tile(plan_, task % plan_.tiles);
      fold_leaves(worker, tile, plan_.leaves * index / plan_.parts,
                  plan_.leaves * (index + 1) / plan_.parts, acc);
      std::memcpy(part(task % plan_.tiles, index), acc, tile.outputs * plan_.accumulator_item);
    });
    for (int64_t index = 0; index < plan_.tiles; ++index) {
      const Tile tile(plan_, index);
      for (int64_t gap = 1; gap < plan_.parts; gap *= 2) {
        for (int64_t left = 0; left + gap < plan_.parts; left += 2 * gap) {
          merge_(part(index, left), part(index, left + gap), tile.outputs);
        }
      }
      results_.write(part(index, 0), tile.box.start[kIndex], tile.outputs);
    }
    if (results_.bypasses_cache()) finish_bypassing();
  }

 private:
  struct Tile {
    Tile(const ReducePlan& plan, int64_t index) {
      box.start = {};
      plan.tiling.locate(box, index, ~plan.reduced);
      outputs = plan.tiling.volume(box, ~plan.reduced);
      start = box.start;
    }

    mutable ReduceBox box;  // Moves from leaf to leaf.
    std::array<int64_t, kReduceArrays> start;
    int64_t outputs;
  };

  template <typename Task>
  void for_each(int64_t count, int64_t work, const Task& task) const {
    parallel_for(count, work, [&](int64_t begin, int64_t end) {
      Worker worker(job_);
      alignas(kMaxVectorBytes) char acc[kBufferBytes + kSlackBytes];
      for (int64_t index = begin; index < end; ++index) task(worker, index, acc);
      if (work >= kParallelBytes) finish_bypassing();
    });
  }

  void fold_leaves(Worker& worker, const Tile& tile, int64_t begin, int64_t end, char* acc) const {
    if (end - begin <= worker.chain()) {
      for (int64_t leaf = begin; leaf < end; ++leaf) {
        tile.box.start = tile.start;
        plan_.tiling.locate(tile.box, leaf, plan_.reduced);
        worker.fold(tile.box, acc, leaf == begin);
      }
      return;
    }
    const int64_t middle = begin + (end - begin) / 2;
    fold_leaves(worker, tile, begin, middle, acc);
    // Sized to the tile, since only small tiles recurse deeply.
    char* right = static_cast<char*>(__builtin_alloca_with_align(
        tile.outputs * plan_.accumulator_item + kSlackBytes, 8 * kMaxVectorBytes));
    fold_leaves(worker, tile, middle, end, right);
    merge_(acc, right, tile.outputs);
  }

  const ReducePlan& plan_;
  const decltype(FoldKernels::merge) merge_;
  const Results& results_;
  const Job& job_;
};

}  // namespace ringops::cpu
