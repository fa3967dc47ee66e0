#include <cstring>

#include "cuda/backend.h"
#include "cuda/folding.cuh"

namespace ringops::cuda {
namespace {

// A thread adds this many values one after another at most, which bounds the rounding error; and at
// least the other number, if it has to share its outputs with other threads.
constexpr int64_t kLongestChain = 32;
constexpr int64_t kShortestChain = 4;

// Enough blocks to keep any device busy.
constexpr int64_t kTargetTasks = 2048;

enum Array { kX, kOut, kA, kB, kSide, kArrays };

int bits_to_hold(int64_t count) { return count <= 1 ? 0 : 64 - __builtin_clzll(count - 1); }

/// The input of one launch.
struct Nest {
  Nest(const Folding& folding, const View* out);

  Loops<1> loops_of(const Loops<kArrays>& loops, Array array) const {
    Loops<1> own;
    for (const Axis<kArrays>& axis : loops) own.push({axis.extent, {axis.stride[array]}});
    own.collapse();
    return own;
  }

  bool columns() const {
    // A stride of 0, which an absent loop has too, compares as the largest.
    const auto nearness = [](const Loops<kArrays>& loops) {
      return uint64_t(loops[0].stride[kX]) - 1;
    };
    return kept.size() != 0 && nearness(kept) <= nearness(reduced);
  }

  Folded folded(Array array) const {
    const Loops<1> along = loops_of(columns() ? kept : reduced, array);
    const Loops<1> across = loops_of(columns() ? reduced : kept, array);
    return {packs_of(data[array], item_size(dtype), along, across), Layout(across)};
  }

  FoldJob cut() const;
  void become_partials(char* partials, DType type, int64_t parts);

  DType dtype;
  char* data[kArrays];
  Loops<kArrays> kept, reduced;
};

Nest::Nest(const Folding& folding, const View* out) : dtype(computable(folding.x.dtype)) {
  const View& x = folding.x;
  const Terms none{};
  const Terms& terms = folding.terms ? *folding.terms : none;
  const View* const views[kArrays] = {&x, out, terms.a, terms.b, terms.side};
  for (int back = 0, out_back = 0; back < x.shape.ndim(); ++back) {
    const bool is_reduced = folding.axes[x.shape.ndim() - 1 - back];
    Axis<kArrays> axis{x.shape.from_end(back), {}};
    if (axis.extent == 1) continue;
    for (int array : {kX, kA, kB, kSide}) {
      if (views[array]) axis.stride[array] = views[array]->stride_from_end(back);
    }
    if (out && !is_reduced) {
      while (out->shape.from_end(out_back) == 1) ++out_back;
      axis.stride[kOut] = out->stride_from_end(out_back++);
    }
    (is_reduced ? reduced : kept).push(axis);
  }
  const auto kept_shift = kept.follow_first_array(), reduced_shift = reduced.follow_first_array();
  for (int array = 0; array < kArrays; ++array) {
    data[array] =
        views[array] ? views[array]->data + kept_shift[array] + reduced_shift[array] : nullptr;
  }
}

FoldJob Nest::cut() const {
  FoldJob job{};
  job.outputs = kept.iterations();
  job.length = reduced.iterations();
  const int64_t lanes = kPackBytes / item_size(dtype);
  const int64_t steps = columns() ? job.length : divide_up(job.length, lanes);
  const int block_bits = bits_to_hold(kThreads);
  if (columns()) {
    // A warp spans a row of packs, or if rows are short, several rows.
    const int64_t row = std::min<int64_t>(divide_up(loops_of(kept, kX)[0].extent, lanes), kWarp);
    job.member_bits =
        std::min(block_bits - bits_to_hold(row), bits_to_hold(steps / (2 * kShortestChain)));
  } else {
    // Four neighbours at least, so that they load whole sectors.
    const int64_t members = std::max(steps / kShortestChain, std::min<int64_t>(steps, 4));
    job.member_bits = std::min(block_bits, bits_to_hold(members));
  }
  const int64_t members = int64_t{1} << job.member_bits;
  job.tiles = divide_up(job.outputs, kThreads / members * (columns() ? lanes : 1));

  const int64_t chain = divide_up(steps, members);
  const int64_t filling =
      std::clamp(chain * job.tiles / kTargetTasks, 2 * kShortestChain, kLongestChain);
  job.steps_in_part = members * (chain <= kLongestChain ? chain : filling);
  job.parts = divide_up(steps, job.steps_in_part);
  return job;
}

void Nest::become_partials(char* partials, DType type, int64_t parts) {
  dtype = type;
  data[kX] = partials;
  Loops<kArrays> dense;
  int64_t stride = item_size(type);
  for (const Axis<kArrays>& axis : kept) {
    dense.push({axis.extent, {stride, axis.stride[kOut]}});
    stride *= axis.extent;
  }
  kept = dense;
  reduced = {};
  reduced.push({parts, {stride}});
}

/// As Accumulator in fold.cuh.
DType in_registers(DType accumulator) {
  return item_size(accumulator) < 4 ? DType::int32 : accumulator;
}

int64_t partial_bytes(const FoldJob& job, DType type) {
  return divide_up(job.parts * job.outputs * item_size(type), kPackBytes) * kPackBytes;
}

void launch_fold(const Nest& nest, const FoldJob& job, DType accumulator, Stream stream) {
  const Kernels& all = kernels(nest.dtype);
  const auto& pair = accumulator == in_registers(accumulator_for(nest.dtype, false)) ? all.fold
                     : accumulator == DType::float32 ? all.fold_floats
                     : accumulator == DType::float64 ? all.fold_doubles
                                                     : all.fold_longs;
  launch(pair[nest.columns()], job.tiles * job.parts, stream, job);
}

void launch_terms(const Nest& nest, const FoldJob& job, const Terms& terms, Stream stream) {
  const auto operand = [&](Array array, const View* view) {
    return view && view->device != kHost
               ? nest.folded(array)
               : Folded{value_of(view, to_dlpack(nest.dtype)), Layout(Loops<1>())};
  };
  launch(kernels(nest.dtype).fold_terms[nest.columns()], job.tiles * job.parts, stream,
         TermsJob{job, terms.op, terms.side_op, operand(kA, terms.a), operand(kB, terms.b),
                  operand(kSide, terms.side), terms.of_a, terms.side_of_a});
}

}  // namespace

Packs value_of(const View* operand, DLDataType elements) {
  const Access access = is_number(operand, elements) ? Access::number : Access::value;
  Packs packs{nullptr, Layout(Loops<1>()), access, 0};
  if (operand) std::memcpy(&packs.bits, operand->data, operand->item);
  return packs;
}

int64_t workspace_bytes(const Folding& folding) {
  const DType partial = in_registers(folding.accumulator);
  int64_t bytes = 0;
  for (Nest nest(folding, nullptr);;) {
    const FoldJob job = nest.cut();
    if (job.parts == 1) return bytes == 0 ? 0 : bytes + kPackBytes - 1;
    bytes += partial_bytes(job, partial);
    nest.become_partials(nullptr, partial, job.parts);
  }
}

void check_layouts(const Folding& folding, const View& out) {
  const Nest nest(folding, &out);
  for (Array array : {kX, kOut, kA, kB, kSide}) nest.folded(array);
}

void fold(const Folding& folding, const View& out, char* workspace, Stream stream) {
  const auto owned = workspace ? nullptr : scratch(out.device, workspace_bytes(folding), stream);
  if (!workspace) workspace = owned.get();
  workspace += -reinterpret_cast<uintptr_t>(workspace) % kPackBytes;

  const DType partial = in_registers(folding.accumulator);
  Nest nest(folding, &out);
  // Made first, since it can be refused.
  const Packs results = packs_of(nest.data[kOut], out.item, nest.loops_of(nest.kept, kOut));
  for (bool first = true;; first = false) {
    FoldJob job = nest.cut();
    const bool last = job.parts == 1;
    job.op = !first && folding.op == FoldOp::sum_sqr ? FoldOp::sum : folding.op;
    job.x = nest.folded(kX);
    job.out_type = last ? computable(out.dtype) : partial;
    job.divisor = last ? folding.divisor : 1;
    job.refines = last && folding.refines;
    Loops<1> dense;
    dense.push({job.parts * job.outputs, {item_size(partial)}});
    job.out = last ? results : packs_of(workspace, item_size(partial), dense);
    if (!last || job.refines || job.out_type != nest.dtype) job.out.access = Access::strided;

    if (first && folding.terms) {
      launch_terms(nest, job, *folding.terms, stream);
    } else {
      launch_fold(nest, job, partial, stream);
    }
    if (last) return;
    nest.become_partials(workspace, partial, job.parts);
    workspace += partial_bytes(job, partial);
  }
}

}  // namespace ringops::cuda
