#include "cpu/reduce.h"

#include "core/dtypes.h"
#include "cpu/elementwise.h"
#include "cpu/reducer.h"

namespace ringops::cpu {
namespace {

FoldOp fold_op(ReduceMode mode) {
  switch (mode) {
    case ReduceMode::sum_sqr:
      return FoldOp::sum_sqr;
    case ReduceMode::product:
      return FoldOp::product;
    case ReduceMode::min:
      return FoldOp::min;
    case ReduceMode::max:
      return FoldOp::max;
    default:
      return FoldOp::sum;
  }
}

struct Job {
  Job(const View& x, AxisSet axes, FoldOp op, DType accumulator)
      : folding(op, computable(x.dtype), accumulator),
        plan({x}, axes, folding.input.lanes, item_size(accumulator), ReducePlan::kAny) {}

  const Folding folding;
  const ReducePlan plan;
};

class Worker {
 public:
  explicit Worker(const Job& job) : folder_(job.plan, job.folding), along_(job.plan.reduced) {}

  int64_t chain() const { return 1; }
  void fold(const ReduceBox& box, char* acc, bool) { folder_.fold_input(box, along_, acc); }

 private:
  BoxFolder folder_;
  const LoopSet along_;
};

void run(const Job& job, const Results& results, int64_t count, char* workspace) {
  Reducer<Worker, Job>(job.plan, job.folding, results, job)
      .run(count * job.plan.accumulator_item, workspace);
}

}  // namespace

int64_t reduce_workspace_bytes(const ReduceProblem& problem) {
  if (problem.x.count == 0) return 0;
  return Job(problem.x, problem.axes, fold_op(problem.mode), problem.accumulator)
      .plan.workspace_bytes();
}

void reduce(const ReduceProblem& problem, const View& out, char* workspace) {
  const View& x = problem.x;
  if (x.count == 0) return fill(out, problem.mode == ReduceMode::product);
  const int64_t divisor = problem.mode == ReduceMode::mean ? x.count / out.count : 1;
  run(Job(x, problem.axes, fold_op(problem.mode), problem.accumulator),
      Results(x, problem.axes, out, problem.accumulator, divisor, problem.refines), x.count,
      workspace);
}

bool has_zero(const View& x) {
  if (x.count == 0) return false;
  const DType dtype = computable(x.dtype);
  const AxisSet all = AxisSet().set();
  int64_t found = 0;
  const View out(reinterpret_cast<char*>(&found), x, Shape());
  run(Job(x, all, FoldOp::any_zero, dtype), Results(x, all, out, dtype, 1), x.count, nullptr);
  return found != 0;
}

void fill(const View& out, bool one) {
  const DType dtype = computable(out.dtype), wide = accumulator_for(dtype, false);
  char value[sizeof(int64_t)];
  visit_dtype(wide, [&](auto tag) {
    const Computed<typename decltype(tag)::type> number = one;
    std::memcpy(value, &number, sizeof number);
  });
  kernels().convert(dtype, wide)(value, value, 1, 1);
  copy(out, View(value, out, Shape()));
}

}  // namespace ringops::cpu
