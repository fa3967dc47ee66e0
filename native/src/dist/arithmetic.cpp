// Add, Sub, Mul and Div.
#include "core/text.h"
#include "dist/broadcast_operand.h"
#include "dist/builtin.h"
#include "dist/operands.h"
#include "ops/binary.h"
#include "ringops/ops.h"

namespace ringops {
namespace {

struct Kernels {
  void (*forward)(const DLTensor&, const DLTensor&, DLTensor&, Stream);
  BinaryOp op;

  bool gradients_need_values() const { return op != BinaryOp::add && op != BinaryOp::subtract; }

  void backward(const Operand& dc, const Operand& a, const Operand& b, const Operand& da,
                const Operand& db) const {
    const View left(a.local(), "a"), right(b.local(), "b");
    const bool values = gradients_need_values();
    backward_unrounded({op, View(dc.local(), "dc"), values ? &left : nullptr,
                        values ? &right : nullptr, View(da.local(), "da"), View(db.local(), "db")});
  }
};

constexpr Kernels kAdd{add, BinaryOp::add}, kSub{sub, BinaryOp::subtract};
constexpr Kernels kMul{mul, BinaryOp::multiply}, kDiv{div, BinaryOp::divide};
constexpr Kernels kTrueDiv{div, BinaryOp::true_divide}, kTruncDiv{div_trunc, BinaryOp::divide};
constexpr Kernels kFloorDiv{div_floor, BinaryOp::floor_divide};

void forward_pass(const Kernels& kernels, const Operand& a, const Operand& b, const Operand& c) {
  const std::optional<Distribution>& result = c.form().distribution;
  if (!result) return kernels.forward(a.local(), b.local(), Output(c), 0);
  const Operand left = BroadcastOperand(a.form(), *result).values(a);
  const Operand right = BroadcastOperand(b.form(), *result).values(b);
  kernels.forward(left.local(), right.local(), Output(c), 0);
}

void backward_pass(const Kernels& kernels, const Operand& dc, const Operand& a, const Operand& b,
                   const Operand& da, const Operand& db) {
  if (kernels.op == BinaryOp::true_divide || kernels.op == BinaryOp::floor_divide) {
    reject<DTypeError>("Div of integers has a backward pass only with rounding 'trunc'");
  }
  const std::optional<Distribution>& result = dc.form().distribution;
  if (!result) return kernels.backward(dc, a, b, da, db);
  const BroadcastOperand first(a.form(), *result), second(b.form(), *result);
  const Operand left = kernels.gradients_need_values() ? first.values(a) : a;
  const Operand right = kernels.gradients_need_values() ? second.values(b) : b;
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

/// One input may be a number of the type that is computed in: see ringops/ops.h.
template <typename T, typename Out = T>
class Arithmetic final : public Operator<T, Out, Device::cpu> {
  using Inputs = std::vector<TensorView<const T>>;
  static constexpr DLDataType kNumber = element_type<Computed<Out>>();

 public:
  explicit Arithmetic(const Kernels& kernels) : kernels_(kernels) {}

 private:
  void check_type(DLDataType input) const override {
    if (!same_type(input, kNumber)) this->require_type(input, element_type<T>());
  }

  std::vector<Form> infer(const std::vector<Form>& inputs) const override {
    this->require_count(inputs, 2);
    for (int place : {0, 1}) {
      const bool may_be_number =
          inputs[place].shape.empty() && same_type(inputs[1 - place].dtype, element_type<T>());
      if (!may_be_number) this->require_type(inputs[place].dtype, element_type<T>());
    }
    return {broadcast_form(inputs, element_type<Out>())};
  }

  void compute_forward(const Inputs& in, const std::vector<TensorView<Out>>& out) const override {
    forward_pass(kernels_, in[0], in[1], out[0]);
  }

  void compute_backward(const Inputs& in, const std::vector<TensorView<const Out>>& dc,
                        const std::vector<TensorView<T>>& grads) const override {
    backward_pass(kernels_, dc[0], in[0], in[1], grads[0], grads[1]);
  }

  const Kernels& kernels_;
};

template <const Kernels& K>
struct Plain {
  template <typename T>
  struct Maker {
    static std::shared_ptr<AnyOperator> make(Parameters&) { return shared(new Arithmetic<T>(K)); }
  };
};

template <typename T>
struct DivMaker {
  static std::shared_ptr<AnyOperator> make(Parameters& parameters) {
    const std::string rounding = parameters.get<std::string>("rounding", "");
    if constexpr (std::is_integral_v<T>) {
      if (rounding.empty()) return shared(new Arithmetic<T, double>(kTrueDiv));
      const int place = enumerator_named<int>("rounding", rounding, std::array{"trunc", "floor"});
      return shared(new Arithmetic<T>(place == 0 ? kTruncDiv : kFloorDiv));
    } else {
      if (rounding.empty()) return shared(new Arithmetic<T>(kDiv));
      reject<DTypeError>("rounding is for integers, not ", describe(element_type<T>()));
    }
  }
};

}  // namespace

const bool arithmetic_registered =
    register_makers<Plain<kAdd>::Maker>("Add") && register_makers<Plain<kSub>::Maker>("Sub") &&
    register_makers<Plain<kMul>::Maker>("Mul") && register_makers<DivMaker>("Div");

}  // namespace ringops
