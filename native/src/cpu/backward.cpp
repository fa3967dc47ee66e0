// A backward pass is a reduction of one gradient's terms, which are computed a box at a time. The
// other gradient is made *on the side*, from each box while it is still in the cache, so `dc` comes
// from memory once.
//
// If the side gradient is summed too, and over more than a box spans, each box's sums go to a small
// array that is reduced afterwards. Only where that array would be large are there two passes.
#include "cpu/backward.h"

#include <optional>

#include "core/dtypes.h"
#include "cpu/elementwise.h"
#include "cpu/gather.h"
#include "cpu/mapper.h"
#include "cpu/reduce.h"
#include "cpu/reducer.h"

namespace ringops::cpu {
namespace {

constexpr int64_t kMostPartialBytes = 2 << 20;
constexpr int64_t kMostRereadBytes = 128 << 10;

/// What the threads of one pass share.
struct Pass {
  Pass(const BackwardProblem& problem, const Gradient& main, const Gradient* side)
      : problem(problem),
        main(main),
        side(side),
        dtype(computable(problem.dc.dtype)),
        accumulator(accumulator_for(dtype, false)),
        plan({problem.dc, problem.a, problem.b, side ? &side->out : nullptr,
              main.summed() ? nullptr : &main.out},
             main.axes, kernels().fold(FoldOp::sum, dtype, accumulator).lanes,
             item_size(accumulator), boxes()),
        folding(main.computed() && plan.direct ? FoldOp::dot : FoldOp::sum, dtype, accumulator),
        side_along(plan.constant_along(kSide)),
        side_parts(side ? plan.tiling.boxes(side_along) : 1),
        chained(main.computed() && !plan.direct && plan.tiling.volume(plan.reduced) == 1) {}

  ReducePlan::Boxes boxes() const {
    if (!main.summed()) return ReducePlan::kSmall;
    const bool both_summed = side && side->summed();
    if (!main.computed()) return both_summed ? ReducePlan::kRows : ReducePlan::kAny;
    if (both_summed || main.op != BinaryOp::multiply || is_number(main.second, problem.dc.dtype)) {
      return ReducePlan::kComputed;
    }
    return main.second == problem.a ? ReducePlan::kTimesA : ReducePlan::kTimesB;
  }

  int64_t partial_bytes() const { return side_parts * side->out.count * plan.accumulator_item; }

  int64_t work() const { return (side ? 3 : 1) * plan.input_bytes * relative_cost(main.op, dtype); }

  bool feasible() const {
    if (side_parts == 1) return true;
    return side->out.contiguous() && partial_bytes() <= kMostPartialBytes &&
           partial_bytes() <= plan.input_bytes / 8;
  }

  void run();

  const BackwardProblem& problem;
  const Gradient& main;
  const Gradient* const side;
  const DType dtype, accumulator;
  const ReducePlan plan;
  const Folding folding;
  const LoopSet side_along;
  const int64_t side_parts;
  const bool chained;  // A box is one row of terms, which the kernel adds to the accumulators.
  std::unique_ptr<char[]> partials;
};

/// Makes one gradient's share of a box, on one thread.
class BoxGradient {
 public:
  BoxGradient(const Pass& pass, const Gradient& gradient)
      : pass_(pass), plan_(pass.plan), gradient_(gradient), map_(map_for(pass, gradient)) {}

  /// For a gradient of the full shape, which is the plan's array `place`.
  void write(const ReduceBox& box, ReduceArray place) {
    map(map_, box, plan_.data[place] + box.start[place], place);
  }

  void sum(BoxFolder& folder, const ReduceBox& box, LoopSet along, char* acc) {
    if (plan_.direct || !gradient_.computed()) return folder.fold_input(box, along, acc);
    map(map_, box, folder.buffer(), std::nullopt);
    folder.fold_buffer(box, along, acc);
  }

  /// For a box that has one term for each accumulator.
  void add_terms(const ReduceBox& box, char* acc, bool first) {
    Map adding = map_;
    adding.kernel = kernels().terms(gradient_.op, pass_.dtype, !first);
    map(adding, box, acc, std::nullopt);
  }

 private:
  static Map map_for(const Pass& pass, const Gradient& gradient) {
    const View &dc = pass.problem.dc, &out = gradient.out;
    Map map{
        nullptr,
        dc.item,
        pass.plan.accumulator_item,
        false,
        pass.plan.prefetch,
        {false, false, is_number(gradient.second, dc.dtype), is_number(gradient.third, dc.dtype)}};
    if (!gradient.summed() && out.item == dc.item) {
      map.kernel = kernels().binary(gradient.op, pass.dtype);
      map.out_item = dc.item;
      map.bypass_cache = out.data != dc.data && should_bypass_cache(out, 2 * dc.bytes());
    } else if (gradient.computed() || !gradient.summed()) {
      map.kernel = kernels().terms(gradient.op, pass.dtype, false);
    }
    return map;
  }

  /// `out` has the strides of the array `place`, or else is dense.
  void map(const Map& map, const ReduceBox& box, char* out, std::optional<ReduceArray> place) {
    const auto array_of = [&](const View* view) { return view == pass_.problem.a ? kA : kB; };
    const ReduceArray operands[] = {kX, array_of(gradient_.second), array_of(gradient_.third)};
    const int count = gradient_.third ? 3 : gradient_.second ? 2 : 1;
    Map::Addresses data{out};
    for (int i = 0; i < count; ++i) {
      data[i + 1] = plan_.data[operands[i]] + box.start[operands[i]];
    }
    Loops<Map::kArrays> loops;
    int64_t packed = map.out_item;
    for (int loop = 0; loop < plan_.loops.size(); packed *= box.extent[loop++]) {
      const auto& strides = plan_.loops.begin()[loop].stride;
      Axis<Map::kArrays> axis{box.extent[loop], {place ? strides[*place] : packed}};
      for (int i = 0; i < count; ++i) axis.stride[i + 1] = strides[operands[i]];
      loops.push(axis);
    }
    mapper_.run(map, loops, data);
  }

  const Pass& pass_;
  const ReducePlan& plan_;
  const Gradient& gradient_;
  const Map map_;
  Mapper mapper_;
};

class Worker {
 public:
  explicit Worker(const Pass& pass)
      : pass_(pass),
        folder_(pass.plan, pass.folding),
        main_(pass, pass.main),
        side_(pass, pass.side ? *pass.side : pass.main) {}

  int64_t chain() const { return pass_.chained ? kLongestChain : 1; }

  void fold(const ReduceBox& box, char* acc, bool first) {
    // Writing first keeps reads and writes going at once, but it must wait if it overwrites dc.
    const bool side_first = pass_.side && pass_.side->out.data != pass_.problem.dc.data;
    if (side_first) make_side(box);
    if (pass_.chained) {
      main_.add_terms(box, acc, first);
    } else {
      main_.sum(folder_, box, pass_.plan.reduced, acc);
    }
    if (pass_.side && !side_first) make_side(box);
  }

 private:
  void make_side(const ReduceBox& box) {
    if (!pass_.side->summed()) return side_.write(box, kSide);
    const ReducePlan& plan = pass_.plan;
    side_.sum(folder_, box, pass_.side_along, sums_);

    // Partial sums are laid out as the gradient is, in wider elements.
    const View& out = pass_.side->out;
    const int64_t widening = pass_.partials ? plan.accumulator_item / out.item : 1;
    Loops<1> places;
    for (int loop = 0; loop < plan.loops.size(); ++loop) {
      if (contains(pass_.side_along, loop)) continue;
      places.push({box.extent[loop], {plan.loops[loop].stride[kSide] * widening}});
    }
    char* to = plan.data[kSide] + box.start[kSide];
    if (pass_.partials) {
      const int64_t part = plan.tiling.index_along(box, pass_.side_along);
      to = pass_.partials.get() + (part * out.bytes() + (to - out.data)) * widening;
    }
    kernels().convert(pass_.partials ? pass_.accumulator : computable(out.dtype),
                      pass_.accumulator)(sums_, sums_, places.iterations(), pass_.side->divisor());
    scatter(to, sums_, places, out.item * widening);
  }

  const Pass& pass_;
  BoxFolder folder_;
  BoxGradient main_, side_;
  alignas(kMaxVectorBytes) char sums_[kBufferBytes + kSlackBytes];
};

void Pass::run() {
  const View& dc = problem.dc;
  if (side_parts > 1) partials.reset(new char[partial_bytes()]);
  const Results results(dc, main.axes, main.out, accumulator, main.divisor());
  Reducer<Worker, Pass>(plan, folding, results, *this).run(work(), nullptr);
  if (!partials) return;

  int64_t shape[] = {side_parts, side->out.count};
  const View parts({partials.get(), {kDLCPU, 0}, 2, to_dlpack(accumulator), shape, nullptr, 0}, "");
  reduce({parts, AxisSet(1), ReduceMode::sum, accumulator},
         View(side->out.data, side->out, Shape(shape + 1, 1)), nullptr);
}

/// Both gradients have the full shape, so a box needs no folding.
void write_both(const Pass& pass) {
  parallel_for(pass.plan.tiles, pass.work(), [&](int64_t begin, int64_t end) {
    BoxGradient main(pass, pass.main), side(pass, *pass.side);
    for (int64_t index = begin; index < end; ++index) {
      ReduceBox box;
      box.start = {};
      pass.plan.tiling.locate(box, index);
      main.write(box, kMain);
      side.write(box, kSide);
    }
    finish_bypassing();
  });
}

/// The longest step through `dc` along the axes that a gradient sums over; -1 if there are none.
int64_t farthest_step(const Gradient& gradient, const View& dc) {
  int64_t farthest = -1;
  for (int axis = 0; axis < dc.shape.ndim(); ++axis) {
    if (gradient.axes[axis]) farthest = std::max(farthest, std::abs(dc.strides[axis]));
  }
  return farthest;
}

/// Whether an elementwise op can make a gradient.
bool is_elementwise(const Gradient& gradient, const View& dc) {
  return !gradient.summed() && !gradient.third && gradient.out.item == dc.item;
}

/// The gradient is summed or elementwise.
void make_alone(const BackwardProblem& problem, const Gradient& gradient) {
  if (gradient.summed()) return Pass(problem, gradient, nullptr).run();
  elementwise(gradient.op, problem.dc, gradient.second ? *gradient.second : problem.dc,
              gradient.out);
}

}  // namespace

void backward(const BackwardProblem& problem) {
  const View& dc = problem.dc;
  if (dc.count == 0) {
    fill(problem.da, false);
    return fill(problem.db, false);
  }
  const auto [da, db] = gradients_of(problem);
  const auto is_dc = [&](const Gradient& gradient) { return same_elements(gradient.out, dc); };
  const bool da_made = da.op == BinaryOp::first && is_dc(da);
  const bool db_made = db.op == BinaryOp::first && is_dc(db);
  if (da_made && db_made) return;
  const Gradient& other = da_made ? db : da;
  if ((da_made || db_made) && (other.summed() || is_elementwise(other, dc))) {
    return make_alone(problem, other);
  }

  // The side gradient is the one more nearly complete within a box, or the one that overwrites dc.
  const bool da_aside = is_dc(da) || farthest_step(da, dc) < farthest_step(db, dc);
  const Gradient& main = da_aside ? db : da;
  const Gradient& side = da_aside ? da : db;
  // A small dc stays in the cache, so two elementwise ops are done before a shared pass is planned.
  if (dc.bytes() > kMostRereadBytes || !is_elementwise(da, dc) || !is_elementwise(db, dc)) {
    Pass both(problem, main, &side);
    if (!main.summed()) return write_both(both);
    if (both.feasible()) return both.run();
  }
  make_alone(problem, main);
  make_alone(problem, side);
}

}  // namespace ringops::cpu
