// The ops, as launches of the map and fold kernels.
#include <cstring>

#include "cuda/backend.h"
#include "cuda/folding.cuh"

namespace ringops::cuda {
namespace {

constexpr int kMapArrays = 4;  // The output and three operands.

using MapViews = std::array<const View*, kMapArrays>;

/// The host takes the outermost loops itself, if there are more than a kernel does.
void map_loops(MapOp op, const MapViews& views, Loops<kMapArrays> loops,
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
  MapJob job{op, 0, loops.iterations(), {}, {}};
  for (int array = 0; array < kMapArrays && views[array]; ++array) {
    Loops<1> own;
    for (const Axis<kMapArrays>& axis : loops) own.push({axis.extent, {axis.stride[array]}});
    const View& view = *views[array];
    (array == 0 ? job.out : job.operand[job.operands++]) =
        view.device == kHost ? value_of(&view) : packs_of(view.data + start[array], out.item, own);
  }
  const int64_t tasks = divide_up(job.count * out.item, kThreads * kPackBytes);
  launch(kernels(computable(out.dtype)).map, tasks, stream, job);
}

void map(MapOp op, const MapViews& views, Stream stream) {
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
  map(MapOp::first, {&out, &value}, stream);
}

Folding folding_of(const ReduceProblem& problem, int64_t divisor) {
  static_assert(int(ReduceMode::max) == int(FoldOp::max), "the two are in the same order");
  const FoldOp op = problem.mode == ReduceMode::mean ? FoldOp::sum : FoldOp(problem.mode);
  return {problem.x, problem.axes, op, problem.accumulator, divisor};
}

/// `out` is the sum, over `axes`, of op(dc, second, third).
struct Gradient {
  const View& out;
  AxisSet axes;
  MapOp op;
  const View* second = nullptr;
  const View* third = nullptr;
};

std::pair<Gradient, Gradient> gradients_of(const BackwardProblem& problem) {
  const auto of = [&](const View& out, MapOp op, auto... operands) {
    return Gradient{out, stretched_axes(out.shape, problem.dc.shape), op, operands...};
  };
  switch (problem.op) {
    case Arithmetic::add:
      return {of(problem.da, MapOp::first), of(problem.db, MapOp::first)};
    case Arithmetic::subtract:
      return {of(problem.da, MapOp::first), of(problem.db, MapOp::negate_first)};
    case Arithmetic::multiply:
      return {of(problem.da, MapOp::multiply, problem.b),
              of(problem.db, MapOp::multiply, problem.a)};
    default:
      return {of(problem.da, MapOp::divide, problem.b),
              of(problem.db, MapOp::divisor_gradient, problem.b, problem.a)};
  }
}

/// `side` is null, or a gradient of the full shape that is written on the way.
void make(const BackwardProblem& problem, const Gradient& main, const Gradient* side,
          Stream stream) {
  const View& dc = problem.dc;
  if (main.axes.none()) return map(main.op, {&main.out, &dc, main.second, main.third}, stream);
  const Terms terms{main.op,   side ? side->op : MapOp::first, main.second == problem.a, problem.a,
                    problem.b, side ? &side->out : nullptr};
  const bool plain = !side && !main.second;
  fold({dc, main.axes, FoldOp::sum, accumulator_for(computable(dc.dtype), false),
        plain && main.op == MapOp::negate_first ? -1 : 1, plain ? nullptr : &terms},
       main.out, nullptr, stream);
}

}  // namespace

void elementwise(Arithmetic op, const View& a, const View& b, const View& out, Stream stream) {
  constexpr MapOp kOps[] = {MapOp::add, MapOp::subtract, MapOp::multiply, MapOp::divide};
  const OnDevice on(out.device);
  map(kOps[int(op)], {&out, &a, &b}, stream);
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
  map(MapOp::first, {&words[0], &words[1]}, stream);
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
  const bool da_second = same_elements(da.out, dc) || db.axes.any();
  const Gradient& first = da_second ? db : da;
  const Gradient& second = da_second ? da : db;
  const auto made = [&](const Gradient& gradient) {
    return gradient.op == MapOp::first && same_elements(gradient.out, dc);
  };
  const bool together = first.axes.any() && second.axes.none() && !made(second);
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
