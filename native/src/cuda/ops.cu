// The ops, as launches of the map and fold kernels.
#include <cstring>

#include "cuda/backend.h"
#include "cuda/folding.cuh"

namespace ringops::cuda {
namespace {

constexpr int kMapArrays = 4;  // The output and three operands.

using MapViews = std::array<const View*, kMapArrays>;

/// The host takes the outermost loops itself, if there are more than a kernel does.
void map_loops(BinaryOp op, const MapViews& views, Loops<kMapArrays> loops,
               std::array<int64_t, kMapArrays> start, Stream stream) {
  if (loops.size() > kMostLoops) {
    const Axis<kMapArrays> outer = loops.take(loops.size() - 1);
    for (int64_t step = 0; step < outer.extent; ++step) {
      map_loops(op, views, loops, start, stream);
      for (int array = 0; array < kMapArrays; ++array) start[array] += outer.stride[array];
    }
    return;
  }
  const View& out = *views[0];
  const DLDataType elements = views[2] ? element_type_of(op, *views[1], *views[2], out) : out.dtype;
  MapJob job{op, 0, loops.iterations(), {}, {}};
  for (int array = 0; array < kMapArrays && views[array]; ++array) {
    Loops<1> own;
    for (const Axis<kMapArrays>& axis : loops) own.push({axis.extent, {axis.stride[array]}});
    const View& view = *views[array];
    (array == 0 ? job.out : job.operand[job.operands++]) =
        view.device == kHost ? value_of(&view, elements)
                             : packs_of(view.data + start[array], view.item, own);
  }
  const Kernels& all = kernels(computable(elements));
  if (op == BinaryOp::true_divide)
    return launch(all.true_divide, divide_up(job.count, kThreads), stream, job);
  launch(all.map, divide_up(job.count * out.item, kThreads * kPackBytes), stream, job);
}

void map(BinaryOp op, const MapViews& views, Stream stream) {
  const View& out = *views[0];
  if (out.count == 0) return;
  Loops<kMapArrays> loops;
  for (int back = 0; back < out.shape.ndim(); ++back) {
    Axis<kMapArrays> axis{out.shape.from_end(back), {}};
    for (int array = 0; array < kMapArrays && views[array]; ++array) {
      axis.stride[array] = views[array]->stride_from_end(back);
    }
    loops.push(axis);
  }
  const auto start = loops.follow_first_array();
  loops.collapse();
  map_loops(op, views, loops, start, stream);
}

void fill(const View& out, bool one, Stream stream) {
  uint64_t bits = 0;
  visit_dtype(computable(out.dtype), [&](auto tag) {
    using T = typename decltype(tag)::type;
    if constexpr (std::is_arithmetic_v<T>) {
      const T value = one;
      std::memcpy(&bits, &value, sizeof value);
    } else if (one) {
      bits = std::is_same_v<T, float16> ? 0x3c00 : 0x3f80;
    }
  });
  View value(reinterpret_cast<char*>(&bits), out, Shape());
  value.device = kHost;
  map(BinaryOp::first, {&out, &value}, stream);
}

Folding folding_of(const ReduceProblem& problem, int64_t divisor) {
  static_assert(int(ReduceMode::max) == int(FoldOp::max), "the two are in the same order");
  const FoldOp op = problem.mode == ReduceMode::mean ? FoldOp::sum : FoldOp(problem.mode);
  return {problem.x, problem.axes, op, problem.accumulator, divisor, nullptr, problem.refines};
}

/// Calls use(folding) for the sum that makes `main`. `side` is null, or a gradient of the full
/// shape that is written on the way.
template <typename Use>
void with_folding(const BackwardProblem& problem, const Gradient& main, const Gradient* side,
                  Use use) {
  const View& dc = problem.dc;
  const Terms terms{main.op,
                    side ? side->op : BinaryOp::first,
                    main.second == problem.a,
                    side && side->second == problem.a,
                    problem.a,
                    problem.b,
                    side ? &side->out : nullptr};
  const bool plain = !side && !main.computed();
  use(Folding{dc, main.axes, FoldOp::sum, accumulator_for(computable(dc.dtype), false),
              plain ? main.divisor() : 1, plain ? nullptr : &terms});
}

void make(const BackwardProblem& problem, const Gradient& main, const Gradient* side,
          Stream stream) {
  if (!main.summed())
    return map(main.op, {&main.out, &problem.dc, main.second, main.third}, stream);
  with_folding(problem, main, side,
               [&](const Folding& folding) { fold(folding, main.out, nullptr, stream); });
}

}  // namespace

void elementwise(BinaryOp op, const View& a, const View& b, const View& out, Stream stream) {
  const OnDevice on(out.device);
  map(op, {&out, &a, &b}, stream);
}

// Elements of any size move as the widest integers that their size and addresses allow.
void copy(const View& to, const View& from, Stream stream) {
  const int64_t word = std::min(to.word(), from.word());
  View words[] = {to, from};
  for (View& view : words) {
    if (word != view.item) {
      view.shape.push(view.item / word);
      view.strides[view.shape.ndim() - 1] = word;
      view.count *= view.item / word;
    }
    view.item = word;
    view.dtype = {kDLInt, uint8_t(8 * word), 1};
  }
  const OnDevice on(to.device);
  map(BinaryOp::first, {&words[0], &words[1]}, stream);
}

void backward(const BackwardProblem& problem, Stream stream) {
  const View& dc = problem.dc;
  const OnDevice on(dc.device);
  if (dc.count == 0) {
    fill(problem.da, false, stream);
    return fill(problem.db, false, stream);
  }
  const auto [da, db] = gradients_of(problem);
  // The second is the one that overwrites dc, or else has the full shape.
  const bool da_second = same_elements(da.out, dc) || db.summed();
  const Gradient& first = da_second ? db : da;
  const Gradient& second = da_second ? da : db;
  const auto made = [&](const Gradient& gradient) {
    return gradient.op == BinaryOp::first && same_elements(gradient.out, dc);
  };
  const bool together = first.summed() && !second.summed() && !made(second);
  // A refusal must come before the first gradient is written.
  if (second.summed()) {
    with_folding(problem, second, nullptr,
                 [&](const Folding& folding) { check_layouts(folding, second.out); });
  }
  if (!made(first)) make(problem, first, together ? &second : nullptr, stream);
  if (!made(second) && !together) make(problem, second, nullptr, stream);
}

int64_t reduce_workspace_bytes(const ReduceProblem& problem) {
  return problem.x.count == 0 ? 0 : workspace_bytes(folding_of(problem, 1));
}

void reduce(const ReduceProblem& problem, const View& out, char* workspace, Stream stream) {
  const OnDevice on(out.device);
  if (problem.x.count == 0) return fill(out, problem.mode == ReduceMode::product, stream);
  const int64_t divisor = problem.mode == ReduceMode::mean ? problem.x.count / out.count : 1;
  fold(folding_of(problem, divisor), out, workspace, stream);
}

}  // namespace ringops::cuda
