// Cuts an elementwise op into tiles of rows and columns that the kernel can take.
//
// The innermost loop gives the columns; if it is short, a whole tile is flattened into them. An
// array that is neither dense nor constant along the columns goes through a small buffer, which is
// refilled only when its source moves: for (1M, 3) + (3,) it is filled once.
#pragma once

#include "cpu/kernels.h"
#include "cpu/tiling.h"

namespace ringops::cpu {

/// A kernel and how to run it.
struct Map {
  /// The output, then the operands a, b and c. Those that the op does not read have no strides.
  static constexpr int kArrays = 4;
  using Addresses = std::array<char*, kArrays>;

  BinaryKernel kernel;
  int64_t item;
  int64_t out_item;
  bool bypass_cache;  // The thread then calls finish_bypassing() when it is done.
  bool prefetch;
  std::array<bool, kArrays> is_number = {};
};

constexpr int64_t kStageBytes = 16 << 10;

struct MapPlan {
  /// `loops` is collapsed, and borrowed. A tile writes at most `tile_bytes`.
  MapPlan(const Map& map, const Loops<Map::kArrays>& loops, int64_t tile_bytes);

  int64_t item(int array) const { return array == 0 ? map.out_item : map.item; }

  const Map map;
  Tiling<Map::kArrays> tiling;
  bool flat;
  bool staged[Map::kArrays];
  /// Flat tiles along this loop use the same buffers, so they can be the rows of one call; or -1.
  int repeat_loop = -1;

 private:
  bool better_flattened() const;
  int grow(int64_t bytes);
  void cut_flat();
  void find_staged(int column_loops);
};

/// Runs tiles on one thread.
class Mapper {
 public:
  Mapper() {}  // User-provided, so that the buffers are never zeroed.

  void run(const MapPlan& plan, const Map::Addresses& data, int64_t begin, int64_t end);

  /// Runs a whole nest. A buffer is kept from the last call, so inputs must not have changed.
  void run(const Map& map, Loops<Map::kArrays>& loops, const Map::Addresses& data);

 private:
  struct Stage {
    const char* source = nullptr;
    Loops<1> box;
    alignas(kMaxVectorBytes) char buffer[kStageBytes + kSlackBytes];
  };

  /// Runs from 1 to `most` tiles, and returns how many.
  int64_t run_tiles(const MapPlan& plan, Map::Addresses data, int64_t index, int64_t most);

  Stage stages_[Map::kArrays];
};

/// Whether an op that touches this much memory should write round the cache, in which its arrays
/// could not stay anyway.
inline bool too_large_to_cache(int64_t bytes) { return bytes >= 32 << 20; }

}  // namespace ringops::cpu
