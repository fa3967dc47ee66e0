#include "cpu/reduce_plan.h"

#include <numeric>

namespace ringops::cpu {
namespace {

// The most values added one after another. Rounding error grows with this, not with the axis.
constexpr int64_t kLongestChain = 32;

// Rows that are far apart are separate streams to the prefetcher, which follows only a few.
constexpr int64_t kFarBytes = 1024;
constexpr int64_t kMostStreams = 8;

// Only a long row fills a whole tile. Batches stay small enough to share the first-level cache.
constexpr int64_t kBatchBytes = 8 << 10;

constexpr int64_t kTargetTasks = 32;
constexpr int64_t kLeastPartBytes = 128 << 10;

BlockedLoop blocked(const Axis<1>& axis) { return {axis.extent, axis.stride[0]}; }

}  // namespace

void BlockedLoop::cut(int64_t most) {
  block = std::clamp<int64_t>(most, 1, extent);
  blocks = block == extent ? 1 : divide_up(extent, block);
}

ReducePlan::ReducePlan(const View& x, AxisSet axes, int64_t lanes, int64_t accumulator_item)
    : data(x.data), item(x.item), accumulator_item(accumulator_item) {
  choose_loops(x, axes);
  gathered = width.stride != item && width.extent > 1;
  width_reduced ? cut_reduced_width(lanes) : cut_kept_width(lanes);

  // A tile's outputs must be consecutive, so one with part of a kept width has one batch entry.
  const int64_t by_accumulators = kBatchBytes / (pitch * rows_abreast * accumulator_item);
  const int64_t by_input = kGatherBytes / (width.block * depth.block * item);
  batch.cut(!width_reduced && width.blocks > 1 ? 1 : std::min(by_accumulators, by_input));

  tiles = (width_reduced ? 1 : width.blocks) * batch.blocks * outer_kept.iterations();
  leaves = (width_reduced ? width.blocks : 1) * depth.blocks * outer_reduced.iterations();
  parts = std::min({leaves, divide_up(kTargetTasks, tiles), x.bytes() / tiles / kLeastPartBytes});
  parts = std::max<int64_t>(parts, 1);
}

void ReducePlan::choose_loops(const View& x, AxisSet axes) {
  for (int axis = x.shape.ndim() - 1; axis >= 0; --axis) {
    (axes[axis] ? outer_reduced : outer_kept).push({x.shape[axis], {x.strides[axis]}});
  }
  for (Loops<1>* loops : {&outer_reduced, &outer_kept}) {
    data += loops->follow_first_array()[0];
    loops->collapse();
  }

  // A stride of 0, which an absent loop has too, compares as the largest.
  const auto nearness = [](const Loops<1>& loops) { return uint64_t(loops[0].stride[0]) - 1; };
  width_reduced = outer_kept.size() == 0 || nearness(outer_reduced) < nearness(outer_kept);
  width = blocked((width_reduced ? outer_reduced : outer_kept).take(0));
  batch = blocked(outer_kept.take(0));

  int deepest = 0;
  for (int loop = 1; loop < outer_reduced.size(); ++loop) {
    const int64_t extent = outer_reduced[deepest].extent;
    if (extent < kMostStreams && outer_reduced[loop].extent > extent) deepest = loop;
  }
  depth = blocked(outer_reduced.take(deepest));
}

int64_t ReducePlan::depth_limit() const {
  const bool batch_inside = batch.extent > 1 && batch.stride < depth.stride;
  const bool streams = batch_inside && depth.stride >= kFarBytes && width.block * item < kFarBytes;
  const int64_t limit = streams ? kMostStreams : kLongestChain;
  return gathered ? std::min(limit, kGatherBytes / (width.block * item)) : limit;
}

void ReducePlan::cut_reduced_width(int64_t lanes) {
  const int64_t longest = kLongestChain * kRunVectors * lanes;
  width.cut(gathered ? std::min(longest, kGatherBytes / item) : longest);
  depth.cut(std::min(depth_limit(), longest / width.block));
  for (pitch = 1; pitch < std::min(width.block, lanes);) pitch *= 2;
}

void ReducePlan::cut_kept_width(int64_t lanes) {
  // Equal blocks of whole vectors, so that the last is not a sliver.
  const int64_t bytes = gathered ? kBatchBytes : kAccumulatorBytes;
  const int64_t pieces = divide_up(width.extent, bytes / accumulator_item);
  width.cut(divide_up(divide_up(width.extent, pieces), lanes) * lanes);
  pitch = width.block;

  if (!gathered && pitch < 4 * lanes && depth.stride == pitch * item) {
    int64_t abreast = lanes / std::gcd(lanes, pitch);
    while (abreast * pitch < 4 * lanes) abreast *= 2;
    const bool fits = abreast * pitch * accumulator_item <= kBatchBytes;
    if (fits && depth.extent >= 4 * abreast) rows_abreast = abreast;
  }
  depth.cut(depth_limit() * rows_abreast);
}

char* output_loops(const View& x, AxisSet axes, const View& out, Loops<1>& loops) {
  Loops<2> both;
  int back = 0;
  for (int axis = x.shape.ndim() - 1; axis >= 0; --axis) {
    if (axes[axis] || x.shape[axis] == 1) continue;
    while (out.shape.from_end(back) == 1) ++back;
    both.push({x.shape[axis], {x.strides[axis], out.stride_from_end(back++)}});
  }
  const auto shift = both.follow_first_array();
  for (const Axis<2>& axis : both) loops.push({axis.extent, {axis.stride[1]}});
  loops.collapse();
  return out.data + shift[1];
}

}  // namespace ringops::cpu
