#include "cpu/elementwise.h"

#include <cstring>

#include "core/dtypes.h"
#include "core/parallel.h"
#include "cpu/mapper.h"

namespace ringops::cpu {
namespace {

constexpr int64_t kLeastTileBytes = 8 << 10;
constexpr int64_t kMostTileBytes = 256 << 10;
constexpr int64_t kTargetTiles = 16;
constexpr int64_t kFewRows = 8;
constexpr int64_t kLeastVectorCopyBytes = 4 << 10;

bool is_one_row_of(const View& operand, const View& out) {
  return operand.count == 1 || (operand.count == out.count && operand.contiguous());
}

void run_planned(const Map& map, const View& a, const View& b, const View& out, int64_t work) {
  Loops<Map::kArrays> loops;
  for (int back = 0; back < out.shape.ndim(); ++back) {
    loops.push({out.shape.from_end(back),
                {out.stride_from_end(back), a.stride_from_end(back), b.stride_from_end(back), 0}});
  }
  const auto shift = loops.follow_first_array();
  loops.collapse();
  const Map::Addresses data{out.data + shift[0], a.data + shift[1], b.data + shift[2], nullptr};

  // A few short rows are done sooner than a plan for them is made.
  const Axis<Map::kArrays> across = loops[0], down = loops[1];
  const auto is_row = [&](int array) {
    return across.stride[array] == 0 || across.stride[array] == map.item;
  };
  if (work < kParallelBytes && loops.size() <= 2 && down.extent <= kFewRows &&
      across.stride[0] == map.out_item && is_row(1) && is_row(2)) {
    const auto operand = [&](int array) {
      return Operand{data[array], down.stride[array], across.stride[array] == 0,
                     map.is_number[array]};
    };
    return map.kernel(
        {data[0], down.stride[0], operand(1), operand(2), down.extent, across.extent, false});
  }

  const int64_t tile_bytes = work < kParallelBytes ? kMostTileBytes : out.bytes() / kTargetTiles;
  const MapPlan plan(map, loops, std::clamp(tile_bytes, kLeastTileBytes, kMostTileBytes));
  parallel_for(plan.tiling.boxes(), work, [&](int64_t begin, int64_t end) {
    Mapper().run(plan, data, begin, end);
    if (map.bypass_cache) finish_bypassing();
  });
}

}  // namespace

int64_t relative_cost(BinaryOp op, DType dtype) {
  const bool converts = accumulator_for(dtype, false) != dtype;
  if (op == BinaryOp::true_divide) return 2;
  const bool divides =
      op == BinaryOp::divide || op == BinaryOp::floor_divide || op == BinaryOp::divisor_gradient;
  return (converts ? 2 : 1) * (!divides ? 1 : is_integer(dtype) ? 4 : 2);
}

bool should_bypass_cache(const View& out, int64_t bytes) {
  return too_large_to_cache(bytes) && out.word() == out.item;
}

void elementwise(BinaryOp op, const View& a, const View& b, const View& out) {
  if (out.count == 0) return;
  const DLDataType elements = element_type_of(op, a, b, out);
  const DType dtype = computable(elements);
  const bool a_is_number = is_number(&a, elements), b_is_number = is_number(&b, elements);
  const BinaryKernel kernel = kernels().binary(op, dtype);
  const int64_t work = (a.bytes() + b.bytes() + out.bytes()) * relative_cost(op, dtype);
  if (work < kParallelBytes && out.contiguous() && is_one_row_of(a, out) && is_one_row_of(b, out)) {
    return kernel({out.data,
                   0,
                   {a.data, 0, a.count == 1, a_is_number},
                   {b.data, 0, b.count == 1, b_is_number},
                   1,
                   out.count,
                   false});
  }
  // A line that has just been read is in the cache already.
  const bool in_place = out.data == a.data || out.data == b.data;
  const bool bypass = !in_place && should_bypass_cache(out, a.bytes() + b.bytes() + out.bytes());
  run_planned(
      {kernel, elements.bits / 8, out.item, bypass, false, {false, a_is_number, b_is_number}}, a, b,
      out, work);
}

void copy(const View& to, const View& from) {
  const View unread(from.data, from, Shape());
  elementwise(BinaryOp::first, from, unread, to);
}

// memcpy cannot know that a small copy is part of a large one.
void copy_bytes(char* to, const char* from, size_t bytes, bool bypass_cache) {
  if (bytes < kLeastVectorCopyBytes) {
    if (bytes != 0) std::memcpy(to, from, bytes);
    return;
  }
  kernels().binary(BinaryOp::first,
                   DType::int8)({to, 0, {from, 0, false}, {}, 1, int64_t(bytes), bypass_cache});
}

}  // namespace ringops::cpu
