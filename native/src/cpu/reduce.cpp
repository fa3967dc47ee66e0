// Carries out a ReducePlan.
#include "cpu/reduce.h"

#include <cstring>

#include "core/copy.h"
#include "core/dtypes.h"
#include "core/parallel.h"

namespace ringops::cpu {
namespace {

struct Accumulators {
  alignas(kMaxVectorBytes) char data[kAccumulatorBytes + kAccumulatorSlack];
};

ReduceKernels input_kernels(const ReduceProblem& problem) {
  return kernels().reduce(problem.mode, computable(problem.x.dtype), problem.accumulator);
}

class Reducer {
 public:
  Reducer(const ReduceProblem& problem, const View& out)
      : input_(input_kernels(problem)),
        // Accumulators have been squared already.
        partial_(
            kernels().reduce(problem.mode == ReduceMode::sum_sqr ? ReduceMode::sum : problem.mode,
                             problem.accumulator, problem.accumulator)),
        convert_(kernels().convert(computable(out.dtype), problem.accumulator)),
        plan_(problem.x, problem.axes, input_.lanes, item_size(problem.accumulator)),
        out_(output_loops(problem.x, problem.axes, out, out_loops_)),
        out_item_(out.item),
        divisor_(problem.mode == ReduceMode::mean ? problem.x.count / out.count : 1),
        bytes_(problem.x.bytes() + out.bytes()) {}

  void run(char* workspace) const {
    if (plan_.parts == 1) {
      return for_each(plan_.tiles, bytes_, [&](int64_t index, char* acc) {
        const Tile tile = locate(index);
        fold_leaves(tile, 0, plan_.leaves, acc);
        finish(tile, acc);
      });
    }

    std::unique_ptr<char[]> owned(workspace ? nullptr : new char[plan_.workspace_bytes()]);
    if (!workspace) workspace = owned.get();
    const auto part = [&](int64_t tile, int64_t index) {
      return workspace + (tile * plan_.parts + index) * plan_.part_bytes();
    };
    for_each(plan_.tiles * plan_.parts, bytes_, [&](int64_t task, char* acc) {
      const int64_t index = task / plan_.tiles;
      const Tile tile = locate(task % plan_.tiles);
      fold_leaves(tile, plan_.leaves * index / plan_.parts,
                  plan_.leaves * (index + 1) / plan_.parts, acc);
      std::memcpy(part(task % plan_.tiles, index), acc, tile.accumulators * plan_.accumulator_item);
    });
    for (int64_t index = 0; index < plan_.tiles; ++index) {
      const Tile tile = locate(index);
      for (int64_t gap = 1; gap < plan_.parts; gap *= 2) {
        for (int64_t left = 0; left + gap < plan_.parts; left += 2 * gap) {
          input_.merge(part(index, left), part(index, left + gap), tile.accumulators);
        }
      }
      finish(tile, part(index, 0));
    }
  }

 private:
  struct Tile {
    const char* data;
    int64_t batch;
    int64_t columns;  // Outputs for each batch entry.
    int64_t accumulators;
    int64_t first_output;
  };

  template <typename Task>
  static void for_each(int64_t count, int64_t bytes, const Task& task) {
    parallel_for(count, bytes, [&](int64_t begin, int64_t end) {
      Accumulators acc;
      for (int64_t index = begin; index < end; ++index) task(index, acc.data);
    });
  }

  /// Removes the lowest digit, in the given base, from `index`.
  static int64_t take_digit(int64_t& index, int64_t base) {
    if (base == 1) return 0;
    const int64_t digit = index % base;
    index /= base;
    return digit;
  }

  Tile locate(int64_t index) const {
    const BlockedLoop kept = plan_.width_reduced ? BlockedLoop{} : plan_.width;
    const int64_t across = take_digit(index, kept.blocks);
    const int64_t down = take_digit(index, plan_.batch.blocks);
    const int64_t batch = plan_.batch.length(down);
    const int64_t columns = kept.length(across);
    const int64_t entry = index * plan_.batch.extent + down * plan_.batch.block;
    return {plan_.data + kept.offset(across) + plan_.batch.offset(down) +
                plan_.outer_kept.offsets(index)[0],
            batch, columns, batch * (plan_.width_reduced ? plan_.pitch : columns),
            entry * kept.extent + across * kept.block};
  }

  void fold_leaves(const Tile& tile, int64_t begin, int64_t end, char* acc) const {
    if (end - begin == 1) return fold_leaf(tile, begin, acc);
    const int64_t middle = begin + (end - begin) / 2;
    // Sized to the tile, since only small tiles recurse deeply.
    char* right =
        static_cast<char*>(__builtin_alloca_with_align(plan_.part_bytes(), 8 * kMaxVectorBytes));
    fold_leaves(tile, begin, middle, acc);
    fold_leaves(tile, middle, end, right);
    input_.merge(acc, right, tile.accumulators);
  }

  void fold_leaf(const Tile& tile, int64_t index, char* acc) const {
    Block block{tile.data, tile.batch, plan_.batch.stride, 1, plan_.depth.stride, tile.columns};
    if (plan_.width_reduced) {
      const int64_t across = take_digit(index, plan_.width.blocks);
      block.data += plan_.width.offset(across);
      block.width = plan_.width.length(across);
    }
    const int64_t down = take_digit(index, plan_.depth.blocks);
    block.data += plan_.depth.offset(down) + plan_.outer_reduced.offsets(index)[0];
    block.depth = plan_.depth.length(down);

    if (plan_.gathered) return fold_gathered(block, acc);
    if (plan_.rows_abreast > 1 && block.depth >= plan_.rows_abreast) {
      return fold_abreast(block, acc);
    }
    fold_block(block, acc);
  }

  void fold_block(const Block& block, char* acc) const {
    const int64_t pitch = plan_.width_reduced ? plan_.pitch : block.width;
    if (block.width == pitch) return fold_depth(input_, block, plan_.item, acc);
    (block.width < input_.lanes ? input_.fold_narrow : input_.fold_rows)(acc, pitch, block);
  }

  /// Leaves one accumulator for each batch entry and column.
  static void fold_depth(const ReduceKernels& kernels, Block block, int64_t item, char* acc) {
    if (block.batch_stride == block.width * item) {
      block.width *= block.batch;
      block.batch = 1;
    }
    const FoldKernel fold =
        block.width < kernels.lanes ? kernels.fold_narrow : kernels.fold_columns;
    fold(acc, block.width, block);
  }

  [[gnu::noinline]] void fold_gathered(const Block& block, char* acc) const {
    alignas(kMaxVectorBytes) char buffer[kGatherBytes];
    const int64_t row = block.width * plan_.item;
    Loops<2> box;
    box.push({block.width, {plan_.item, plan_.width.stride}});
    box.push({block.batch, {row, block.batch_stride}});
    box.push({block.depth, {row * block.batch, block.depth_stride}});
    box.collapse();
    copy_box(buffer, block.data, box, plan_.item);
    fold_block({buffer, block.batch, row, block.depth, row * block.batch, block.width}, acc);
  }

  [[gnu::noinline]] void fold_abreast(const Block& block, char* acc) const {
    const int64_t abreast = plan_.rows_abreast;
    const int64_t row = block.width * plan_.accumulator_item;
    Accumulators wide;
    input_.fold_columns(wide.data, block.width * abreast,
                        {block.data, block.batch, block.batch_stride, block.depth / abreast,
                         block.depth_stride * abreast, block.width * abreast});

    // The kernel may read a whole vector at every row, since the buffer has slack.
    Block rows{wide.data, block.batch, row * abreast, abreast, row, block.width};
    rows.width = std::max(block.width, partial_.lanes);
    partial_.fold_columns(acc, block.width, rows);

    Block rest = block;
    rest.depth = block.depth % abreast;
    if (rest.depth == 0) return;
    rest.data += (block.depth - rest.depth) * block.depth_stride;
    fold_depth(input_, rest, plan_.item, wide.data);
    input_.merge(acc, wide.data, block.batch * block.width);
  }

  void finish(const Tile& tile, char* acc) const {
    const int64_t count = tile.batch * tile.columns;
    for (int64_t left = tile.accumulators; left > count;) input_.halve(acc, left /= 2);

    const Axis<1> inner = out_loops_[0];
    if (out_loops_.size() == 0 || (out_loops_.size() == 1 && inner.stride[0] == out_item_)) {
      return convert_(out_ + tile.first_output * out_item_, acc, count, divisor_);
    }
    Accumulators results;
    convert_(results.data, acc, count, divisor_);
    for (int64_t done = 0; done < count;) {
      const int64_t output = tile.first_output + done;
      const int64_t run = std::min(count - done, inner.extent - output % inner.extent);
      Loops<2> box;
      box.push({run, {inner.stride[0], out_item_}});
      copy_box(out_ + out_loops_.offsets(output)[0], results.data + done * out_item_, box,
               out_item_);
      done += run;
    }
  }

  const ReduceKernels input_;
  const ReduceKernels partial_;
  const ConvertKernel convert_;
  const ReducePlan plan_;
  Loops<1> out_loops_;
  char* const out_;
  const int64_t out_item_;
  const int64_t divisor_;
  const int64_t bytes_;
};

void fill_with_identity(const ReduceProblem& problem, const View& out) {
  char identity[kMaxVectorBytes] = {};
  char converted[kMaxVectorBytes];
  input_kernels(problem).fold_narrow(identity, 1, {identity, 1, 0, 0, 0, 0});
  kernels().convert(computable(out.dtype), problem.accumulator)(converted, identity, 1, 1);
  View repeated(converted, out);
  std::fill_n(repeated.strides, out.shape.ndim(), 0);
  copy_view(out, repeated);
}

}  // namespace

int64_t reduce_workspace_bytes(const ReduceProblem& problem) {
  if (problem.x.count == 0) return 0;
  const int64_t lanes = input_kernels(problem).lanes;
  return ReducePlan(problem.x, problem.axes, lanes, item_size(problem.accumulator))
      .workspace_bytes();
}

void reduce(const ReduceProblem& problem, const View& out, char* workspace) {
  if (problem.x.count == 0) return fill_with_identity(problem, out);
  Reducer(problem, out).run(workspace);
}

}  // namespace ringops::cpu
