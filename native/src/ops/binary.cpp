// Checks the arguments of broadcast ops and their backward passes.
#include "ops/binary.h"

#include <optional>

#include "core/dtypes.h"
#include "core/text.h"
#include "core/view.h"
#include "cpu/backward.h"
#include "cpu/elementwise.h"
#include "cpu/reduce.h"
#include "cuda/devices.h"
#include "ringops/ops.h"

namespace ringops {
namespace {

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

/// Whether `operand` is a number of the type that `op` computes on `elements` in.
bool is_number_for(BinaryOp op, const View& operand, DLDataType elements) {
  if (operand.count > 1 || operand.device != kHost) return false;
  if (is_integer(elements)) {
    return op == BinaryOp::true_divide && same_type(operand.dtype, dlpack_type<double>());
  }
  return elements.bits == 16 && same_type(operand.dtype, dlpack_type<float>());
}

DLDataType common_type(BinaryOp op, const View& a, const View& b) {
  if (same_type(a.dtype, b.dtype) || is_number_for(op, b, a.dtype)) return a.dtype;
  if (!is_number_for(op, a, b.dtype)) require_same_dtype(a, b);
  return b.dtype;
}

bool rounds(BinaryOp op) { return op == BinaryOp::divide || op == BinaryOp::floor_divide; }

void require_integers(DLDataType elements) {
  if (is_integer(elements)) return;
  reject<DTypeError>("rounding is for integers, but the operands have dtype ", describe(elements));
}

[[noreturn]] void reject_integer_quotient(const View& out) {
  reject<DTypeError>(out.name, " has dtype ", describe(out.dtype),
                     ", but a quotient of integers is float64; for an integer, ask for rounding "
                     "'trunc' or 'floor'");
}

void require_divisor(BinaryOp op, const View& b, const View& result) {
  if (!rounds(op) || result.count == 0 || !is_integer(b.dtype)) return;
  if (b.device == kHost && cpu::has_zero(b)) {
    reject<DivisionByZero>("integer division by zero: b, of shape ", describe(b.shape),
                           " and dtype ", describe(b.dtype), ", holds a zero");
  }
}

void run(BinaryOp op, const View& a, const View& b, const View& out, Stream stream) {
  out.device == kHost ? cpu::elementwise(op, a, b, out) : cuda::elementwise(op, a, b, out, stream);
}

/// An operand that `out` would overwrite too soon is copied first.
[[gnu::noinline]] void run_on_copies(BinaryOp op, const View& a, const View& b, const View& out,
                                     Stream stream) {
  std::optional<Copy> left, right;
  if (clobbers(out, a)) left.emplace(a, stream);
  if (clobbers(out, b)) right.emplace(b, stream);
  run(op, left ? left->view : a, right ? right->view : b, out, stream);
}

/// Here `divide` is for integers alone, and `true_divide` for floats too.
void forward(BinaryOp op, const View& a, const View& b, const View& out, Stream stream) {
  computable(a.dtype);
  DLDataType result = common_type(op, a, b);
  if (rounds(op)) require_integers(result);
  if (op == BinaryOp::true_divide && is_integer(result)) {
    computable(result);
    if (is_integer(out.dtype)) reject_integer_quotient(out);
    result = dlpack_type<double>();
  } else if (op == BinaryOp::true_divide) {
    op = BinaryOp::divide;
  }
  require_output(out, broadcast(a.shape, b.shape), result);
  require_one_device(out, {}, {&a, &b});
  require_divisor(op, b, out);
  (clobbers(out, a) || clobbers(out, b) ? run_on_copies : run)(op, a, b, out, stream);
}

void forward(BinaryOp op, const DLTensor& a, const DLTensor& b, const DLTensor& out,
             Stream stream) {
  forward(op, View(a, "a", kAnyDevice), View(b, "b", kAnyDevice), View(out, "out", kAnyDevice),
          stream);
}

void check_gradient(const View& gradient, const View* operand, const BackwardProblem& problem,
                    bool unrounded) {
  const DLDataType wide = to_dlpack(accumulator_for(computable(problem.dc.dtype), false));
  require_output(gradient, (operand ? *operand : gradient).shape,
                 unrounded && same_type(gradient.dtype, wide) ? wide : problem.dc.dtype);
  if (!same_elements(gradient, problem.dc)) require_disjoint(gradient, problem.dc);
  if (!operand) return;
  require_disjoint(gradient, *problem.a);
  require_disjoint(gradient, *problem.b);
}

void backward(const BackwardProblem& problem, Stream stream, bool unrounded = false) {
  const auto& [op, dc, a, b, da, db] = problem;
  computable(dc.dtype);
  for (const View* operand : {a, b}) {
    if (operand && !is_number_for(op, *operand, dc.dtype)) require_same_dtype(*operand, dc);
  }
  const Shape& left = (a ? *a : da).shape;
  const Shape& right = (b ? *b : db).shape;
  if (const Shape shape = broadcast(left, right); !(shape == dc.shape)) {
    reject("dc has shape ", describe(dc.shape), ", but shapes ", describe(left), " and ",
           describe(right), " broadcast to ", describe(shape));
  }
  check_gradient(da, a, problem, unrounded);
  check_gradient(db, b, problem, unrounded);
  if (op != BinaryOp::add || !same_elements(da, dc)) require_disjoint(da, db);
  require_one_device(dc, {&da, &db}, {a, b});
  if (b) require_divisor(op, *b, dc);
  dc.device == kHost ? cpu::backward(problem) : cuda::backward(problem, stream);
}

void backward(BinaryOp op, const DLTensor& dc, const DLTensor& da, const DLTensor& db,
              Stream stream) {
  backward({op,
            {dc, "dc", kAnyDevice},
            nullptr,
            nullptr,
            {da, "da", kAnyDevice},
            {db, "db", kAnyDevice}},
           stream);
}

void backward(BinaryOp op, const DLTensor& dc, const DLTensor& a_tensor, const DLTensor& b_tensor,
              const DLTensor& da, const DLTensor& db, Stream stream) {
  const View a(a_tensor, "a", kAnyDevice), b(b_tensor, "b", kAnyDevice);
  backward({op, {dc, "dc", kAnyDevice}, &a, &b, {da, "da", kAnyDevice}, {db, "db", kAnyDevice}},
           stream);
}

}  // namespace

std::vector<int64_t> broadcast_shapes(const std::vector<int64_t>& a,
                                      const std::vector<int64_t>& b) {
  const Shape shape = broadcast(Shape(a), Shape(b));
  return {shape.begin(), shape.end()};
}

void backward_unrounded(const BackwardProblem& problem) { backward(problem, 0, true); }

void add(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream) {
  forward(BinaryOp::add, a, b, out, stream);
}

void sub(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream) {
  forward(BinaryOp::subtract, a, b, out, stream);
}

void mul(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream) {
  forward(BinaryOp::multiply, a, b, out, stream);
}

void div(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream) {
  forward(BinaryOp::true_divide, a, b, out, stream);
}

void div_trunc(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream) {
  forward(BinaryOp::divide, a, b, out, stream);
}

void div_floor(const DLTensor& a, const DLTensor& b, DLTensor& out, Stream stream) {
  forward(BinaryOp::floor_divide, a, b, out, stream);
}

void add_backward(const DLTensor& dc, DLTensor& da, DLTensor& db, Stream stream) {
  backward(BinaryOp::add, dc, da, db, stream);
}

void sub_backward(const DLTensor& dc, DLTensor& da, DLTensor& db, Stream stream) {
  backward(BinaryOp::subtract, dc, da, db, stream);
}

void mul_backward(const DLTensor& dc, const DLTensor& a, const DLTensor& b, DLTensor& da,
                  DLTensor& db, Stream stream) {
  backward(BinaryOp::multiply, dc, a, b, da, db, stream);
}

void div_backward(const DLTensor& dc, const DLTensor& a, const DLTensor& b, DLTensor& da,
                  DLTensor& db, Stream stream) {
  if (is_integer(dc.dtype)) {
    reject<DTypeError>("dc has dtype ", describe(dc.dtype),
                       ", but the gradients of a quotient are floats; for integers, ask for "
                       "rounding 'trunc'");
  }
  backward(BinaryOp::divide, dc, a, b, da, db, stream);
}

void div_trunc_backward(const DLTensor& dc, const DLTensor& a, const DLTensor& b, DLTensor& da,
                        DLTensor& db, Stream stream) {
  require_integers(dc.dtype);
  backward(BinaryOp::divide, dc, a, b, da, db, stream);
}

}  // namespace ringops
