// Checks the arguments of broadcast ops and their backward passes.
#include "core/dtypes.h"
#include "core/text.h"
#include "core/view.h"
#include "cpu/elementwise.h"
#include "cpu/reduce.h"
#include "ringops/ops.h"

namespace ringops {
namespace {

using cpu::BinaryOp;

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result;
  for (int back = std::max(a.ndim(), b.ndim()) - 1; back >= 0; --back) {
    const int64_t left = a.from_end(back), right = b.from_end(back);
    if (left != right && left != 1 && right != 1) {
      reject("shapes ", describe(a), " and ", describe(b), " do not broadcast");
    }
    result.push(left == 1 ? right : left);
  }
  return result;
}

bool clobbers(const View& out, const View& input) {
  return may_overlap(out, input) && !same_elements(out, input);
}

void forward(BinaryOp op, const View& a, const View& b, const View& out) {
  computable(a.dtype);
  require_same_dtype(a, b);
  require_output(out, broadcast(a.shape, b.shape), a.dtype);
  if (!clobbers(out, a) && !clobbers(out, b)) return cpu::elementwise(op, a, b, out);

  const Temporary result(out);
  cpu::elementwise(op, a, b, result.view);
  cpu::elementwise(BinaryOp::first, result.view, result.view, out);
}

/// Sums `dc` over the axes along which an operand of the gradient's shape was stretched.
void unbroadcast(const View& dc, const View& gradient) {
  if (gradient.count == 0 || same_elements(dc, gradient)) return;
  cpu::AxisSet stretched;
  for (int back = 0; back < dc.shape.ndim(); ++back) {
    stretched[dc.shape.ndim() - 1 - back] =
        gradient.shape.from_end(back) != dc.shape.from_end(back);
  }
  if (stretched.none()) return cpu::elementwise(BinaryOp::first, dc, dc, gradient);
  const DType accumulator = accumulator_for(computable(dc.dtype), false);
  cpu::reduce({dc, stretched, ReduceMode::sum, accumulator}, gradient, nullptr);
}

void check_gradients(const View& dc, const View& da, const View& db) {
  computable(dc.dtype);
  const Shape shape = broadcast(da.shape, db.shape);
  if (!(shape == dc.shape)) {
    reject("dc has shape ", describe(dc.shape), ", but shapes ", describe(da.shape), " and ",
           describe(db.shape), " broadcast to ", describe(shape));
  }
  for (const View* gradient : {&da, &db}) {
    require_output(*gradient, gradient->shape, dc.dtype);
    if (!same_elements(*gradient, dc)) require_disjoint(*gradient, dc);
  }
  if (!same_elements(da, dc) && !same_elements(db, dc)) require_disjoint(da, db);
}

}  // namespace

std::vector<int64_t> broadcast_shapes(const std::vector<int64_t>& a,
                                      const std::vector<int64_t>& b) {
  const Shape shape = broadcast(Shape(a), Shape(b));
  return {shape.begin(), shape.end()};
}

void add(const DLTensor& a, const DLTensor& b, DLTensor& out) {
  forward(BinaryOp::add, {a, "a"}, {b, "b"}, {out, "out"});
}

void add_backward(const DLTensor& dc_tensor, DLTensor& da_tensor, DLTensor& db_tensor) {
  const View dc(dc_tensor, "dc"), da(da_tensor, "da"), db(db_tensor, "db");
  check_gradients(dc, da, db);
  unbroadcast(dc, da);
  unbroadcast(dc, db);
}

}  // namespace ringops
