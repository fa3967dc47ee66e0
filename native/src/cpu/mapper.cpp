#include "cpu/mapper.h"

#include "cpu/gather.h"

namespace ringops::cpu {
namespace {

constexpr int kArrays = Map::kArrays, kOut = 0;

// The ends of each run of output go through the cache, so bypassing it pays only for long runs.
constexpr int64_t kBypassRunBytes = 2 << 10;

// Rows this long cost little to start.
constexpr int64_t kLongRowBytes = 256;

// A buffer that is used over and over is this short, to stay in the first-level cache.
constexpr int64_t kRepeatedBytes = 3 << 10;

// A transposed array needs square tiles, to use the whole of each cache line that it loads.
constexpr int64_t kTransposedBytes = 256;

using Strides = std::array<int64_t, kArrays>;

/// Calls the kernel on the rows of the first loop, for each step of the others.
void run_rows(const Map& map, BinaryTile& tile, const Map::Addresses& data,
              const Loops<kArrays>& rows, int level) {
  if (level <= 0) {
    tile.out = data[kOut];
    tile.a.data = data[1];
    tile.b.data = data[2];
    tile.c.data = data[3];
    return map.kernel(tile);
  }
  const Axis<kArrays> axis = rows[level];
  for (int64_t step = 0; step < axis.extent; ++step) {
    Map::Addresses moved;
    for (int array = 0; array < kArrays; ++array) {
      moved[array] = data[array] + step * axis.stride[array];
    }
    run_rows(map, tile, moved, rows, level - 1);
  }
}

}  // namespace

MapPlan::MapPlan(const Map& map, const Loops<kArrays>& loops, int64_t tile_bytes)
    : map(map), tiling(loops), flat(better_flattened()) {
  if (flat) {
    cut_flat();
    return;
  }
  find_staged(1);
  for (int array = 0; array < kArrays; ++array) {
    if (!staged[array]) continue;
    tile_bytes = kStageBytes;
    const int across = tiling.transposed_loop(array);
    if (across != 0 && tiling.volume() == 1) tiling.cut(across, kTransposedBytes / map.out_item);
  }
  grow(tile_bytes);
}

/// Returns the first loop that a tile does not span.
int MapPlan::grow(int64_t bytes) {
  const int64_t room = bytes >> __builtin_ctzll(map.out_item);
  int loop = 0;
  for (; loop < tiling.loops().size(); ++loop) {
    tiling.grow(loop, room);
    if (!tiling.whole(loop)) break;
  }
  return loop;
}

void MapPlan::cut_flat() {
  const Loops<kArrays>& loops = tiling.loops();
  const int cut = grow(kRepeatedBytes);
  find_staged(loops.size());
  if (cut == loops.size()) return;
  repeat_loop = cut;
  for (int array = 0; array < kArrays; ++array) {
    if (staged[array] && loops[cut].stride[array] != 0) repeat_loop = -1;
  }
  if (repeat_loop >= 0) return;
  grow(kStageBytes);
  find_staged(loops.size());
}

// Rows shorter than a vector always are. So are other short ones, if no buffer would need
// refilling.
bool MapPlan::better_flattened() const {
  const Axis<kArrays> inner = tiling.loops()[0], outer = tiling.loops()[1];
  const int64_t row_bytes = inner.extent * map.out_item;
  if (outer.extent == 1) return false;
  if (row_bytes < kMaxVectorBytes) return true;
  if (row_bytes >= kLongRowBytes || outer.extent * row_bytes < 8 * kRepeatedBytes) return false;
  for (int array = 0; array < kArrays; ++array) {
    const bool dense =
        inner.stride[array] == item(array) && outer.stride[array] == inner.extent * item(array);
    if (!dense && outer.stride[array] != 0) return false;
  }
  return true;
}

void MapPlan::find_staged(int column_loops) {
  for (int array = 0; array < kArrays; ++array) {
    bool dense = true, constant = array != kOut;
    int64_t expected = item(array);
    for (int loop = 0; loop < column_loops; ++loop) {
      const Axis<kArrays> axis = tiling.loops()[loop];
      if (axis.extent == 1 || (flat && tiling.block(loop) == 1)) continue;
      dense &= axis.stride[array] == expected;
      constant &= axis.stride[array] == 0;
      expected *= axis.extent;
    }
    staged[array] = !dense && !constant;
  }
}

void Mapper::run(const MapPlan& plan, const Map::Addresses& data, int64_t begin, int64_t end) {
  for (int64_t index = begin; index < end;) index += run_tiles(plan, data, index, end - index);
}

void Mapper::run(const Map& map, Loops<kArrays>& loops, const Map::Addresses& data) {
  loops.collapse();
  const MapPlan plan(map, loops, INT64_MAX);
  run(plan, data, 0, plan.tiling.boxes());
}

int64_t Mapper::run_tiles(const MapPlan& plan, Map::Addresses data, int64_t index, int64_t most) {
  const Loops<kArrays>& loops = plan.tiling.loops();
  Box<kArrays> box;
  box.start = {};
  plan.tiling.locate(box, index);
  const auto loops_of = [&](int array) {
    Loops<1> own;
    for (int loop = 0; loop < loops.size(); ++loop) {
      own.push({box.extent[loop], {loops.begin()[loop].stride[array]}});
    }
    return own;
  };

  char* const out = data[kOut] + box.start[kOut];
  for (int array = 0; array < kArrays; ++array) {
    data[array] += box.start[array];
    if (!plan.staged[array]) continue;
    Stage& stage = stages_[array];
    const Loops<1> own = loops_of(array);
    if (array != kOut && !(stage.source == data[array] && stage.box == own)) {
      gather(stage.buffer, data[array], own, plan.map.item);
    }
    stage.source = std::exchange(data[array], stage.buffer);
    stage.box = own;
  }

  const int64_t columns = plan.flat ? plan.tiling.volume(box, kAllLoops) : box.extent[0];
  Loops<kArrays> rows;
  int64_t inside = columns;
  for (int loop = 1; !plan.flat && loop < loops.size(); inside *= box.extent[loop++]) {
    Strides strides = loops[loop].stride;
    for (int array = 0; array < kArrays; ++array) {
      if (plan.staged[array]) strides[array] = inside * plan.item(array);
    }
    rows.push({box.extent[loop], strides});
  }

  int64_t tiles = 1;
  if (const int loop = plan.repeat_loop; loop >= 0) {
    const int64_t block = plan.tiling.block(loop);
    tiles = std::clamp<int64_t>(loops[loop].extent / block - box.place[loop], 1, most);
    Strides strides = loops[loop].stride;
    for (int64_t& stride : strides) stride *= block;
    rows.push({tiles, strides});
  }

  const Strides across = loops[0].stride, down = rows[0].stride;
  const auto operand = [&](int array) {
    return Operand{nullptr, down[array], !plan.staged[array] && across[array] == 0,
                   plan.map.is_number[array]};
  };
  const int64_t row_bytes = columns * plan.map.out_item;
  const int64_t run_bytes = row_bytes * (down[kOut] == row_bytes ? rows[0].extent : 1);
  const bool bypass = plan.map.bypass_cache && !plan.staged[kOut] && run_bytes >= kBypassRunBytes;
  BinaryTile tile{nullptr, down[kOut], operand(1), operand(2), rows[0].extent,
                  columns, bypass,     true,       operand(3), plan.map.prefetch};
  run_rows(plan.map, tile, data, rows, rows.size() - 1);
  if (plan.staged[kOut]) scatter(out, stages_[kOut].buffer, stages_[kOut].box, plan.map.out_item);
  return tiles;
}

}  // namespace ringops::cpu
