// What the host tells each kernel.
//
// A thread moves *packs*: 16 bytes of elements that follow each other in a row-major walk. Each
// array has its own collapsed loops for that walk, so one that is dense is loaded a pack at a time
// whatever the others are like.
#pragma once

#include "core/binary_op.h"
#include "core/dtypes.h"
#include "core/loops.h"
#include "cuda/runtime.cuh"

namespace ringops::cuda {

constexpr int kPackBytes = 16;
constexpr int kMostLoops = 8;

/// Divides numbers below 2^63 by multiplying, since a device has no instruction for it.
struct Divisor {
  Divisor() = default;
  explicit Divisor(int64_t value);

  int64_t value;
  uint64_t multiplier;
  int shift;
};

/// Turns an element's number into its offset in bytes. The innermost loop is first.
struct Layout {
  Layout() = default;
  /// `loops` is collapsed. Throws std::invalid_argument if there are more than kMostLoops.
  explicit Layout(const Loops<1>& loops);

  int loops;  // At least 1.
  Divisor extent[kMostLoops];
  int64_t stride[kMostLoops];
};

enum class Access {
  value,     // Every element is `bits`.
  number,    // Likewise, but `bits` has the type that is computed in.
  packed,    // Each whole pack is contiguous and aligned.
  repeated,  // Each pack is one element.
  strided,
};

/// An array, as packs along some of its loops.
struct Packs {
  char* data;
  Layout layout;
  Access access;
  uint64_t bits;
};

/// `others` are the array's other loops, which move the start of a walk.
Packs packs_of(char* data, int64_t item, Loops<1> loops, const Loops<1>& others = {});

struct MapJob {
  BinaryOp op;
  int operands;
  int64_t count;
  Packs out, operand[3];
};

enum class FoldOp { sum, sum_sqr, product, min, max };

/// An array in a reduction, whose packs lie either along the reduced loops or along the kept ones.
struct Folded {
  Packs packs;
  Layout across;  // The other kind of loops.
};

/// A block is `members` x `slots` threads. The members of a slot fold the same outputs: one output
/// in the row kernel, where members are neighbours, and a pack of them in the column kernel, where
/// slots are. A task is a block's outputs, and one part of their inputs.
struct FoldJob {
  FoldOp op;
  int64_t outputs, length;
  int member_bits;
  int64_t tiles;  // Tasks for each part.
  int64_t parts;
  int64_t steps_in_part;  // Packs for rows, and elements for columns.
  Folded x;

  Packs out;  // With several parts, it has one set of outputs after another.
  DType out_type;
  int64_t divisor;
  bool refines;  // As in ReduceProblem.
};

/// A fold of op(x, second, third), which also writes side_op of the same to `side` if that has
/// data.
struct TermsJob {
  FoldJob fold;
  BinaryOp op, side_op;
  Folded a, b, side;
  /// Whether each op takes a and then b, or else b and then a.
  bool of_a, side_of_a;
};

/// Folds a range of a tensor into partial results: see Stager::queue_fold.
struct CombineJob {
  FoldOp op;
  char* partial;
  const char* data;
  Layout layout;
  int64_t first, count;
};

/// Copies between a range of a tensor and dense memory.
struct MoveJob {
  char* dense;
  char* data;
  Layout layout;
  int64_t first, count;
  bool to_dense;
};

/// The kernels for one type of element. Those that have no use are null.
struct Kernels {
  void (*map)(MapJob);
  void (*true_divide)(MapJob);
  /// By whether it is the column kernel.
  void (*fold[2])(FoldJob);
  void (*fold_floats[2])(FoldJob);   // Accumulates integers in float32.
  void (*fold_doubles[2])(FoldJob);  // Accumulates integers in float64.
  void (*fold_longs[2])(FoldJob);    // Accumulates narrower integers in int64.
  void (*fold_terms[2])(TermsJob);
  /// By whether the partial results are wider than the elements.
  void (*combine[2])(CombineJob);
  void (*move)(MoveJob);
};

/// kernels.cu defines it, once for each T.
template <typename T>
const Kernels& kernels_of();

const Kernels& kernels(DType dtype);

}  // namespace ringops::cuda
