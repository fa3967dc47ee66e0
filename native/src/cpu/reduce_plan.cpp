#include "cpu/reduce_plan.h"

namespace ringops::cpu {
namespace {

// Only a long row fills a whole tile. Batches stay small enough to share the first-level cache.
constexpr int64_t kWidthBytes = 16 << 10;
constexpr int64_t kBatchBytes = 8 << 10;

// Large leaves cost less to set up, and small ones share out better.
constexpr int64_t kLeastLeafBytes = 64 << 10;
constexpr int64_t kMostLeafBytes = 256 << 10;
constexpr int64_t kLeastDepth = 16;

// Gathering a box costs less than many smaller boxes would, or than going down far-apart rows that
// are shorter than this.
constexpr int64_t kLeastDirectBytes = 2 << 10;
constexpr int64_t kLeastFarRowBytes = 1 << 10;

constexpr int64_t kBufferedDepth = 4;
constexpr int64_t kTransposedDepth = 64;

// Prefetching slows input that is in the cache already.
constexpr int64_t kPrefetchedBytes = 16 << 20;

// One thread merges the parts, so there are only as many as cost little beside the input, within
// these bounds. They never take more than a small fraction of it.
constexpr int64_t kLeastTasks = 16;
constexpr int64_t kTargetTasks = 64;
constexpr int64_t kInputPerCheapWorkspace = 256;
constexpr int64_t kInputPerWorkspace = 8;

}  // namespace

ReducePlan::ReducePlan(const Arrays& arrays, AxisSet axes, int64_t lanes, int64_t accumulator_item,
                       Boxes boxes)
    : loops(ordered_loops(arrays, axes)),
      tiling(loops),
      reduced(constant_along(kIndex)),
      item(arrays.x.item),
      accumulator_item(accumulator_item),
      input_bytes(arrays.x.bytes()),
      prefetch(input_bytes * (arrays.a ? 3 : 1) >= kPrefetchedBytes) {
  while (depth_loop < loops.size() && !contains(reduced, depth_loop)) ++depth_loop;
  direct = boxes == kAny || boxes == kRows;
  if (boxes == kTimesA || boxes == kTimesB) {
    const ReduceArray factor = boxes == kTimesA ? kA : kB;
    direct = std::all_of(loops.begin(), loops.end(), [factor](const auto& axis) {
      return axis.stride[factor] == axis.stride[kX];
    });
    factor_offset = reinterpret_cast<intptr_t>(data[factor]) - reinterpret_cast<intptr_t>(data[kX]);
    boxes = kComputed;
  }
  direct = direct && cut_direct(lanes);
  if (direct && boxes == kRows) {
    direct = depth_loop == 1 && loops[0].stride[kSide] == 0 && loops[1].stride[kSide] != 0 &&
             tiling.volume() == tiling.block(0) * tiling.block(1) &&
             tiling.block(1) * accumulator_item <= kBufferBytes;
  }
  if (!direct) cut_buffered(boxes);

  tiles = tiling.boxes(~reduced);
  leaves = tiling.boxes(reduced);
  parts = 1;
  if (leaves == 1 || tiles >= kTargetTasks) return;
  const int64_t most =
      input_bytes / std::max(kLeastLeafBytes / 2, kInputPerWorkspace * tile_bytes());
  const int64_t cheap = input_bytes / (kInputPerCheapWorkspace * tile_bytes());
  parts = std::min(leaves, std::min(most, std::clamp(cheap, kLeastTasks, kTargetTasks)) / tiles);
  parts = std::max<int64_t>(parts, 1);
}

ReduceLoops ReducePlan::ordered_loops(const Arrays& arrays, AxisSet axes) {
  const View& x = arrays.x;
  const View* const views[kReduceArrays] = {&x,       nullptr,     arrays.a,
                                            arrays.b, arrays.side, arrays.main};
  ReduceLoops sorted;
  for (int back = 0; back < x.shape.ndim(); ++back) {
    Axis<kReduceArrays> axis{x.shape.from_end(back), {}};
    for (int array = 0; array < kReduceArrays; ++array) {
      if (views[array]) axis.stride[array] = views[array]->stride_from_end(back);
    }
    axis.stride[kIndex] = !axes[x.shape.ndim() - 1 - back];
    sorted.push(axis);
  }
  const auto shift = sorted.follow_first_array();
  for (int array = 0; array < kReduceArrays; ++array) {
    data[array] = views[array] ? views[array]->data + shift[array] : nullptr;
  }

  ReduceLoops numbered;
  int64_t outputs = 1;
  for (Axis<kReduceArrays> axis : sorted) {
    if (axis.stride[kIndex] != 0)
      axis.stride[kIndex] = std::exchange(outputs, outputs * axis.extent);
    numbered.push(axis);
  }
  numbered.collapse();
  return numbered;
}

LoopSet ReducePlan::constant_along(ReduceArray array) const {
  LoopSet set = 0;
  for (int loop = 0; loop < loops.size(); ++loop) {
    set |= LoopSet{loops[loop].stride[array] == 0} << loop;
  }
  return set;
}

bool ReducePlan::cut_direct(int64_t lanes) {
  if (loops[0].stride[kX] != item) return false;
  if (depth_loop != 0) tiling.cut(0, kWidthBytes / accumulator_item);
  const int64_t width = tiling.block(0), row_bytes = width * item;
  const bool narrow = width < lanes;
  const Axis<kReduceArrays> depth = loops[depth_loop];
  if (depth_loop > 1 && row_bytes < kLeastFarRowBytes) return false;
  if (narrow && depth.extent > 1 && depth.stride[kX] < row_bytes) return false;

  const int64_t leaf_bytes = std::clamp(input_bytes / 8, kLeastLeafBytes, kMostLeafBytes);
  const int64_t abreast = narrow && depth.stride[kX] == row_bytes ? lanes / width : 1;
  const int64_t most_at_once = narrow ? kLongestChain * kChains * abreast : rows_at_once(row_bytes);
  tiling.cut(depth_loop,
             std::min(std::max(leaf_bytes / row_bytes, kLeastDepth), kLongestChain * most_at_once));

  // The batch takes further loops for as long as they step evenly. Outputs must stay consecutive,
  // so nothing follows a loop that is cut.
  const int64_t entry = tiling.volume();
  const int64_t room =
      entry * std::min(kBatchBytes / (width * accumulator_item), leaf_bytes / (entry * item));
  int64_t batch = 1;
  for (int loop = 1; loop < loops.size() && tiling.whole(loop - 1); ++loop) {
    if (loop == depth_loop) continue;
    if (batch == 1) batch_stride = loops[loop].stride[kX];
    if (loops[loop].stride[kX] != batch * batch_stride) break;
    tiling.grow(loop, room);
    batch *= tiling.block(loop);
  }
  return tiling.volume() * item >= std::min(kLeastDirectBytes, input_bytes);
}

// Some depth is set aside first, so that merging leaves is a small share of the work. So is some of
// the loop along which an array is transposed, if the outputs stay consecutive.
void ReducePlan::cut_buffered(Boxes boxes) {
  const int64_t room = kBufferBytes / accumulator_item;
  const bool long_rows =
      boxes == kComputed && depth_loop != 0 && loops[0].extent * kBufferedDepth > room;
  tiling.reset();
  if (!long_rows) tiling.cut(depth_loop, kBufferedDepth);
  for (int array : {kA, kB, kSide, kMain}) {
    const int across = tiling.transposed_loop(array);
    const bool first_kept = (~reduced & ((LoopSet{1} << across) - 1)) == 0;
    if (across == 0 || !(contains(reduced, across) || first_kept)) continue;
    tiling.cut(across, kTransposedDepth);
    break;
  }
  bool kept_whole = true;
  for (int loop = 0; loop < loops.size(); ++loop) {
    const bool kept = !contains(reduced, loop);
    if (kept && !kept_whole) continue;
    if (!kept && long_rows && tiling.block(loop) == 1) continue;
    tiling.grow(loop, room);
    kept_whole &= !kept || tiling.whole(loop);
  }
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
