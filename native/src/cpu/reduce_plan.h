// How a reduction is cut up.
//
// The input's loops are put in address order and collapsed. Three of them make the Block that a
// kernel takes: the width is the innermost, the depth is a reduced one and the batch a kept one.
// A *tile* is a run of outputs whose accumulators fit in the cache, and a *leaf* is one
// Block of the input behind a tile. A tile's leaves are combined pairwise. When tiles are too few
// to share among threads, each tile's leaves are cut into *parts*, which meet in the workspace.
//
// Only the input's layout and the vector width shape the plan, so the bits of the result depend
// neither on the threads nor on the output's strides.
#pragma once

#include <bitset>

#include "core/loops.h"
#include "core/view.h"
#include "cpu/kernels.h"

namespace ringops::cpu {

using AxisSet = std::bitset<kMaxDims>;

constexpr int64_t kAccumulatorBytes = 32 << 10;
constexpr int64_t kAccumulatorSlack = 2 * kMaxVectorBytes;
constexpr int64_t kGatherBytes = 32 << 10;

/// A loop over the input, taken `block` iterations at a time.
struct BlockedLoop {
  int64_t extent = 1;
  int64_t stride = 0;
  int64_t block = 1;
  int64_t blocks = 1;

  void cut(int64_t most);
  int64_t offset(int64_t index) const { return index * block * stride; }
  int64_t length(int64_t index) const { return std::min(block, extent - index * block); }
};

struct ReducePlan {
  ReducePlan(const View& x, AxisSet axes, int64_t lanes, int64_t accumulator_item);

  /// Accumulators in a full tile.
  int64_t tile_accumulators() const { return batch.block * pitch; }
  int64_t part_bytes() const { return tile_accumulators() * accumulator_item + kAccumulatorSlack; }
  int64_t workspace_bytes() const { return parts == 1 ? 0 : tiles * parts * part_bytes(); }

  const char* data;
  int64_t item;
  int64_t accumulator_item;

  BlockedLoop width, depth, batch;
  Loops<1> outer_reduced, outer_kept;

  bool width_reduced;
  bool gathered;             // The width is not dense, so each leaf is first copied to a buffer.
  int64_t rows_abreast = 1;  // Short dense rows are read this many at a time, as one long row.
  int64_t pitch;             // Accumulators for each batch entry.
  int64_t tiles, leaves, parts;

 private:
  void choose_loops(const View& x, AxisSet axes);
  void cut_reduced_width(int64_t lanes);
  void cut_kept_width(int64_t lanes);
  int64_t depth_limit() const;
};

/// Loops over x and out together, in the order that the plan produces outputs. `out` has x's kept
/// axes in order, and any number of axes of extent 1. Returns the address of the first output.
char* output_loops(const View& x, AxisSet axes, const View& out, Loops<1>& loops);

}  // namespace ringops::cpu
