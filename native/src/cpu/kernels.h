// What each instruction set provides. Kernels see only rows of adjacent elements, at any alignment;
// the drivers in this folder turn every other layout into those.
#pragma once

#include <cstdint>

#include "core/binary_op.h"
#include "ringops/dtype.h"

namespace ringops::cpu {

/// The widest vector of any instruction set.
constexpr int64_t kMaxVectorBytes = 64;

/// How far past its last element a kernel may use a buffer of accumulators or gathered elements.
constexpr int64_t kSlackBytes = 2 * kMaxVectorBytes;

using ringops::BinaryOp;

struct Operand {
  const char* data;
  int64_t row_stride;
  bool repeated;        // Each row is one element, used for every column.
  bool number = false;  // It is repeated, and already of the type that is computed in.
};

struct BinaryTile {
  char* out;  // May be the same elements as an operand.
  int64_t out_row_stride;
  Operand a;
  Operand b;
  int64_t rows;
  int64_t columns;
  bool bypass_cache;           // Needs `out` aligned to its elements.
  bool caller_fences = false;  // The caller follows its last tile with finish_bypassing().
  Operand c = {};
  bool prefetch = false;  // The operands come from memory, in runs that other work interrupts.
};

using BinaryKernel = void (*)(const BinaryTile& tile);

/// Orders writes that bypassed the cache before whatever tells another thread that they are done.
static inline void finish_bypassing() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
}

enum class FoldOp { sum, sum_sqr, product, min, max, any_zero, dot };

/// A batch x depth x width box of input. Strides are in bytes and not negative.
struct Block {
  const char* data;
  int64_t batch;
  int64_t batch_stride;
  int64_t depth;
  int64_t depth_stride;
  int64_t width;
  bool prefetch;              // The input is too large to be in the cache.
  int64_t factor_offset = 0;  // For dot: the bytes from each element to the one that multiplies it.
};

/// Folds the depth away, and writes batch x width accumulators.
using FoldKernel = void (*)(char* to, const Block& block);

/// The most values added one after another. Rounding error grows with this, not with the axis.
constexpr int64_t kLongestChain = 32;

/// fold_narrow keeps this many chains going, and adds up to kLongestChain sets of them.
constexpr int64_t kChains = 4;

/// How many rows fold_wide combines in registers before it adds them to its accumulators. Long
/// rows are separate streams to the prefetcher, which follows only a few.
static constexpr int64_t rows_at_once(int64_t row_bytes) {
  return row_bytes <= 256 ? kLongestChain : 8;
}

struct FoldKernels {
  int64_t lanes;           // Accumulators in a vector.
  FoldKernel fold_wide;    // Needs width >= lanes.
  FoldKernel fold_narrow;  // Needs width < lanes.
  /// acc[i] = acc[i] op other[i].
  void (*merge)(char* acc, const char* other, int64_t count);
};

/// to[i] = from[i] / divisor, in the type of `to`. It may narrow in place.
using ConvertKernel = void (*)(char* to, const char* from, int64_t count, int64_t divisor);

/// Two nested loops whose every step loads a vector, rearranges it and stores it whole, so that
/// each store overwrites the excess of the one before.
struct Shuffle {
  struct Loop {
    int64_t steps, to_stride, from_stride;
  };

  Loop inner, outer;
  int64_t unit;                             // The bytes that move together: 1, 2 or 4.
  int64_t used;                             // The bytes of each store that matter.
  uint8_t source_of[kMaxVectorBytes] = {};  // For each unit stored, which of those loaded it is.
  int64_t prefetch_distance;                // 0 for none.
  const char* first_readable;
  const char* end_readable;
};

using ShuffleKernel = void (*)(char* to, const char* from, const Shuffle& shuffle);

struct Kernels {
  BinaryKernel (*binary)(BinaryOp op, DType dtype);
  /// As `binary`, but the output has the type that sums of `dtype` are held in. Only for the ops
  /// that a gradient is made from. With `add`, which is for those that read an operand, the results
  /// are added to what the output holds.
  BinaryKernel (*terms)(BinaryOp op, DType dtype, bool add);
  FoldKernels (*fold)(FoldOp op, DType input, DType accumulator);
  ConvertKernel (*convert)(DType to, DType from);
  ShuffleKernel shuffle;  // Null where the instruction set has no variable shuffle.
  int64_t vector_bytes;
};

/// Those of the active instruction set.
const Kernels& kernels();

}  // namespace ringops::cpu
