// What each instruction set provides. Kernels see only rows of adjacent elements, at any alignment;
// the drivers in elementwise.cpp and reduce.cpp turn every other layout into those.
#pragma once

#include <cstdint>

#include "ringops/dtype.h"
#include "ringops/ops.h"

namespace ringops::cpu {

/// The widest vector of any instruction set.
constexpr int64_t kMaxVectorBytes = 64;

enum class BinaryOp { first, add, multiply, min, max };

struct Operand {
  const char* data;
  int64_t row_stride;
  bool repeated;  // Each row is one element, used for every column.
};

struct BinaryTile {
  char* out;  // May be the same elements as an operand.
  int64_t out_row_stride;
  Operand a;
  Operand b;
  int64_t rows;
  int64_t columns;
  bool bypass_cache;  // Needs `out` aligned to its elements.
};

using BinaryKernel = void (*)(const BinaryTile& tile);

/// A batch x depth x width box of input. Strides are in bytes and not negative.
struct Block {
  const char* data;
  int64_t batch;
  int64_t batch_stride;
  int64_t depth;
  int64_t depth_stride;
  int64_t width;
};

/// Writes accumulators for batch entry b, starting at element b * pitch of `to`.
using FoldKernel = void (*)(char* to, int64_t pitch, const Block& block);

/// Vectors that fold_rows sums in one run, before it adds the run to the total.
constexpr int64_t kRunVectors = 64;

/// Kernels of one reduction. They may read and write two vectors past the last accumulator.
struct ReduceKernels {
  int64_t lanes;  // Accumulators in a vector.

  /// Folds the depth away, giving `width` accumulators. Needs width >= lanes.
  FoldKernel fold_columns;
  /// Folds depth and width into one vector. Needs width >= lanes.
  FoldKernel fold_rows;
  /// Folds the depth away, giving one vector that is padded with the identity. Needs width < lanes.
  FoldKernel fold_narrow;

  /// acc[i] = acc[i] op other[i].
  void (*merge)(char* acc, const char* other, int64_t count);
  /// acc[i] = acc[2i] op acc[2i + 1].
  void (*halve)(char* acc, int64_t count);
};

/// to[i] = from[i] / divisor, in the type of `to`.
using ConvertKernel = void (*)(char* to, const char* from, int64_t count, int64_t divisor);

struct Kernels {
  BinaryKernel (*binary)(BinaryOp op, DType dtype);
  ReduceKernels (*reduce)(ReduceMode mode, DType input, DType accumulator);
  ConvertKernel (*convert)(DType to, DType from);
};

/// Those of the active instruction set.
const Kernels& kernels();

}  // namespace ringops::cpu
