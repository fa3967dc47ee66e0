// Checks the arguments of broadcast ops and their backward passes.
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

void require_divisor(BinaryOp op, const View& b, const View& result) {
  if (op != BinaryOp::divide || result.count == 0 || !is_integer(computable(b.dtype))) return;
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

void forward(BinaryOp op, const View& a, const View& b, const View& out, Stream stream) {
  computable(a.dtype);
  require_same_dtype(a, b);
  require_output(out, broadcast(a.shape, b.shape), a.dtype);
  require_one_device(out, {}, {&a, &b});
  require_divisor(op, b, out);
  (clobbers(out, a) || clobbers(out, b) ? run_on_copies : run)(op, a, b, out, stream);
}

void forward(BinaryOp op, const DLTensor& a, const DLTensor& b, const DLTensor& out,
             Stream stream) {
  forward(op, View(a, "a", kAnyDevice), View(b, "b", kAnyDevice), View(out, "out", kAnyDevice),
          stream);
}

/// Whether a result that is shaped and laid out like `a` will do.
bool guides_result(const View& a, const View& b) {
  for (int back = 0; back < a.shape.ndim(); ++back) {
    if (a.shape.from_end(back) == 1 ? b.shape.from_end(back) != 1 : a.stride_from_end(back) == 0) {
      return false;
    }
  }
  return b.shape.ndim() <= a.shape.ndim();
}

void check_gradient(const View& gradient, const View* operand, const BackwardProblem& problem) {
  require_output(gradient, (operand ? *operand : gradient).shape, problem.dc.dtype);
  if (!same_elements(gradient, problem.dc)) require_disjoint(gradient, problem.dc);
  if (!operand) return;
  require_disjoint(gradient, *problem.a);
  require_disjoint(gradient, *problem.b);
}

void backward(const BackwardProblem& problem, Stream stream) {
  const auto& [op, dc, a, b, da, db] = problem;
  computable(dc.dtype);
  for (const View* operand : {a, b}) {
    if (operand) require_same_dtype(*operand, dc);
  }
  const Shape& left = (a ? *a : da).shape;
  const Shape& right = (b ? *b : db).shape;
  if (const Shape shape = broadcast(left, right); !(shape == dc.shape)) {
    reject("dc has shape ", describe(dc.shape), ", but shapes ", describe(left), " and ",
           describe(right), " broadcast to ", describe(shape));
  }
  check_gradient(da, a, problem);
  check_gradient(db, b, problem);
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

int detail::try_forward(int op, const DLTensor& a_tensor, const DLTensor& b_tensor,
                        DLTensor& out_tensor, bool guessed) {
  constexpr int64_t kMostBytes = 64 << 10;
  const View a(a_tensor, "a", kAnyDevice), b(b_tensor, "b", kAnyDevice);
  const View out(out_tensor, "out", kAnyDevice);
  if (a.device != kHost || b.device != kHost || out.device != kHost) return kUnsuitable;
  if (guessed && !guides_result(a, b)) return kUnsuitable;
  if (out.bytes() > kMostBytes) return kTooLarge;
  forward(BinaryOp(op), a, b, out, 0);
  return kDone;
}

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
  forward(BinaryOp::divide, a, b, out, stream);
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
  backward(BinaryOp::divide, dc, a, b, da, db, stream);
}

}  // namespace ringops
