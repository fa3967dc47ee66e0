// How a reduction is cut up.
//
// The input's loops are put in address order, collapsed, and cut into boxes. A box is folded one
// reduced loop at a time, each as a (batch, depth, width) Block. Boxes along the kept loops are
// *tiles*, whose outputs are consecutive and fit in the cache; those along the reduced loops are a
// tile's *leaves*, which are combined pairwise. When tiles are too few to share among threads, each
// tile's leaves are cut into *parts*, which meet in the workspace.
//
// Only the layout of the arrays read and the vector width shape the plan, so the bits of the result
// depend neither on the threads nor on the output's strides.
#pragma once

#include "core/view.h"
#include "cpu/kernels.h"
#include "cpu/tiling.h"

namespace ringops::cpu {

/// The arrays that a reduction walks. kIndex numbers the outputs, and is no address. The rest
/// are for backward passes: the two operands, the gradient that is made on the side, and the main
/// gradient if it has the full shape.
enum ReduceArray { kX, kIndex, kA, kB, kSide, kMain, kReduceArrays };

using ReduceLoops = Loops<kReduceArrays>;
using ReduceBox = Box<kReduceArrays>;

/// The most that the accumulators of a gathered or computed box take.
constexpr int64_t kBufferBytes = 32 << 10;

struct ReducePlan {
  struct Arrays {
    const View& x;
    const View* a = nullptr;
    const View* b = nullptr;
    const View* side = nullptr;
    const View* main = nullptr;
  };

  enum Boxes {
    kAny,
    kSmall,     // Each fits in a buffer.
    kRows,      // Direct, if each is rows whose sums fit in a buffer. Else kSmall.
    kComputed,  // Each is made in a buffer, or is one row that is added to the accumulators.
    kTimesA,    // Direct, as a dot with that operand, if it is laid out as x is. Else kComputed.
    kTimesB,
  };

  ReducePlan(const Arrays& arrays, AxisSet axes, int64_t lanes, int64_t accumulator_item,
             Boxes boxes);
  ReducePlan(const ReducePlan&) = delete;

  int64_t tile_bytes() const { return tiling.volume(~reduced) * accumulator_item + kSlackBytes; }
  int64_t workspace_bytes() const { return parts == 1 ? 0 : tiles * parts * tile_bytes(); }

  /// The loops along which an array stays in place.
  LoopSet constant_along(ReduceArray array) const;

  std::array<char*, kReduceArrays> data;
  const ReduceLoops loops;
  Tiling<kReduceArrays> tiling;
  const LoopSet reduced;
  const int64_t item;
  const int64_t accumulator_item;
  const int64_t input_bytes;
  const bool prefetch;

  /// The first reduced loop, or one past the last loop.
  int depth_loop = 0;
  /// Whether a box is one Block of the input as it lies, with this step between batch entries.
  bool direct;
  int64_t batch_stride = 0;
  int64_t factor_offset = 0;
  int64_t tiles, leaves, parts;

 private:
  ReduceLoops ordered_loops(const Arrays& arrays, AxisSet axes);
  bool cut_direct(int64_t lanes);
  void cut_buffered(Boxes boxes);
};

/// Loops over `out` in the order that a plan numbers outputs. `out` has x's kept axes in order, and
/// any number of axes of extent 1. Returns the address of the first output.
char* output_loops(const View& x, AxisSet axes, const View& out, Loops<1>& loops);

}  // namespace ringops::cpu
