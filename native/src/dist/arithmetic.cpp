// Add, Sub, Mul and Div.
#include "dist/builtin.h"
#include "dist/operands.h"
#include "dist/stretch.h"
#include "ringops/ops.h"

namespace ringops {
namespace {

struct Kernels {
  void (*forward)(const DLTensor&, const DLTensor&, DLTensor&, Stream);
  // One of these is set, by whether the gradients depend on the inputs' values.
  void (*from_shapes)(const DLTensor&, DLTensor&, DLTensor&, Stream);
  void (*from_values)(const DLTensor&, const DLTensor&, const DLTensor&, DLTensor&, DLTensor&,
                      Stream);

  void backward(const Operand& dc, const Operand& a, const Operand& b, const Operand& da,
                const Operand& db) const {
    from_shapes ? from_shapes(dc.local(), Output(da), Output(db), 0)
                : from_values(dc.local(), a.local(), b.local(), Output(da), Output(db), 0);
  }
};

constexpr Kernels kAdd{add, add_backward, nullptr}, kSub{sub, sub_backward, nullptr};
constexpr Kernels kMul{mul, nullptr, mul_backward}, kDiv{div, nullptr, div_backward};

void forward_pass(const Kernels& kernels, const Operand& a, const Operand& b, const Operand& c) {
  const std::optional<Distribution>& result = c.form().distribution;
  if (!result) return kernels.forward(a.local(), b.local(), Output(c), 0);
  const Operand left = Stretch(a.form(), *result).values(a);
  const Operand right = Stretch(b.form(), *result).values(b);
  kernels.forward(left.local(), right.local(), Output(c), 0);
}

void backward_pass(const Kernels& kernels, const Operand& dc, const Operand& a, const Operand& b,
                   const Operand& da, const Operand& db) {
  const std::optional<Distribution>& result = dc.form().distribution;
  if (!result) return kernels.backward(dc, a, b, da, db);
  const Stretch first(a.form(), *result), second(b.form(), *result);
  const Operand left = kernels.from_values ? first.values(a) : a;
  const Operand right = kernels.from_values ? second.values(b) : b;
  const Operand own_da = first.contribution(da), own_db = second.contribution(db);
  try {
    kernels.backward(dc, left, right, own_da, own_db);
  } catch (const std::exception& error) {
    // The others may have no zero divisor, and would wait for this rank's contribution.
    if (first.shares_gradient() || second.shares_gradient())
      result->grid().context().abandon(error.what());
    throw;
  }
  first.finish(own_da, da);
  second.finish(own_db, db);
}

template <typename T, const Kernels& K>
class Arithmetic final : public Operator<T, T, Device::cpu> {
  using Inputs = std::vector<TensorView<const T>>;
  using Results = std::vector<TensorView<T>>;

  std::vector<Form> infer(const std::vector<Form>& inputs) const override {
    this->require_count(inputs, 2);
    return {broadcast_form(inputs)};
  }

  void compute_forward(const Inputs& in, const Results& out) const override {
    forward_pass(K, in[0], in[1], out[0]);
  }

  void compute_backward(const Inputs& in, const Inputs& dc, const Results& grads) const override {
    backward_pass(K, dc[0], in[0], in[1], grads[0], grads[1]);
  }
};

template <typename T>
using Add = Arithmetic<T, kAdd>;
template <typename T>
using Sub = Arithmetic<T, kSub>;
template <typename T>
using Mul = Arithmetic<T, kMul>;
template <typename T>
using Div = Arithmetic<T, kDiv>;

}  // namespace

const bool arithmetic_registered =
    register_for_each_dtype<Add>("Add") && register_for_each_dtype<Sub>("Sub") &&
    register_for_each_dtype<Mul>("Mul") && register_for_each_dtype<Div>("Div");

}  // namespace ringops
