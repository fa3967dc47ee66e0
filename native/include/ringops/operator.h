// Operators: a forward and a backward pass, on local arrays or on distributed matrices.
#pragma once

#include <vector>

#include "ringops/dist_matrix.h"
#include "ringops/operand.h"

namespace ringops {

/// An operator of any types. It holds its parameters and nothing else: the caller supplies the
/// storage, and the backward pass does not see the forward pass's outputs.
class AnyOperator {
 public:
  virtual ~AnyOperator() = default;

  /// Checks the inputs, and says what outputs they give. It does not communicate.
  std::vector<Form> output_forms(const std::vector<Form>& inputs) const;

  /// On distributed matrices, every rank of their grid makes these calls together.
  void forward(const std::vector<Operand>& inputs, const std::vector<Operand>& outputs) const;

  /// Each gradient has the form of what it is the gradient of. `input_grads` are overwritten.
  void backward(const std::vector<Operand>& inputs, const std::vector<Operand>& output_grads,
                const std::vector<Operand>& input_grads) const;

 protected:
  /// Throws DTypeError unless an input may have this type.
  virtual void check_type(DLDataType input) const = 0;
  virtual Device runs_on() const = 0;

  virtual std::vector<Form> infer(const std::vector<Form>& inputs) const = 0;

  virtual void run_forward(const std::vector<Operand>& inputs,
                           const std::vector<Operand>& outputs) const = 0;
  virtual void run_backward(const std::vector<Operand>& inputs,
                            const std::vector<Operand>& output_grads,
                            const std::vector<Operand>& input_grads) const = 0;

  static void require_type(DLDataType input, DLDataType expected);
  static void require_count(const std::vector<Form>& inputs, size_t count);
};

/// The base of an operator from InputT to OutputT. A subclass overrides the two `compute`
/// functions, which get operands that are already checked, and `infer` unless it is unary and
/// elementwise.
template <typename InputT, typename OutputT, Device D>
class Operator : public AnyOperator {
 public:
  using input_type = InputT;
  using output_type = OutputT;
  static constexpr Device device = D;

 protected:
  template <typename T>
  using Views = std::vector<TensorView<T, D>>;

  virtual void compute_forward(const Views<const InputT>& inputs,
                               const Views<OutputT>& outputs) const = 0;
  virtual void compute_backward(const Views<const InputT>& inputs,
                                const Views<const OutputT>& output_grads,
                                const Views<InputT>& input_grads) const = 0;

  void check_type(DLDataType input) const override { require_type(input, element_type<InputT>()); }

  std::vector<Form> infer(const std::vector<Form>& inputs) const override {
    require_count(inputs, 1);
    return {{element_type<OutputT>(), inputs[0].shape, inputs[0].distribution}};
  }

 private:
  template <typename T>
  static Views<T> views(const std::vector<Operand>& operands) {
    return Views<T>(operands.begin(), operands.end());
  }

  Device runs_on() const final { return D; }

  void run_forward(const std::vector<Operand>& inputs,
                   const std::vector<Operand>& outputs) const final {
    compute_forward(views<const InputT>(inputs), views<OutputT>(outputs));
  }

  void run_backward(const std::vector<Operand>& inputs, const std::vector<Operand>& output_grads,
                    const std::vector<Operand>& input_grads) const final {
    compute_backward(views<const InputT>(inputs), views<const OutputT>(output_grads),
                     views<InputT>(input_grads));
  }
};

/// The types that go with an Operator, or with any class derived from one.
template <typename Op>
struct OperatorTraits {
  using input_value_type = typename Op::input_type;
  using output_value_type = typename Op::output_type;
  static constexpr Device device = Op::device;
  using base_type = Operator<input_value_type, output_value_type, device>;

  using input_data_parallel_matrix_type = DistMatrix<input_value_type, Layout::star_vc>;
  using output_data_parallel_matrix_type = DistMatrix<output_value_type, Layout::star_vc>;
  using input_model_parallel_matrix_type = DistMatrix<input_value_type, Layout::mc_mr>;
  using output_model_parallel_matrix_type = DistMatrix<output_value_type, Layout::mc_mr>;

  using input_tensor_type = TensorView<input_value_type, device>;
  using output_tensor_type = TensorView<output_value_type, device>;
  using input_const_tensor_type = TensorView<const input_value_type, device>;
  using output_const_tensor_type = TensorView<const output_value_type, device>;

  /// NumPy's names for the value types.
  static std::string input_dtype() { return element_name(element_type<input_value_type>()); }
  static std::string output_dtype() { return element_name(element_type<output_value_type>()); }
};

template <typename Op>
using InputValueType = typename OperatorTraits<Op>::input_value_type;
template <typename Op>
using OutputValueType = typename OperatorTraits<Op>::output_value_type;
template <typename Op>
constexpr Device kOperatorDevice = OperatorTraits<Op>::device;
template <typename Op>
using BaseOperatorType = typename OperatorTraits<Op>::base_type;

template <typename Op>
using InputDataParallelMatrixType = typename OperatorTraits<Op>::input_data_parallel_matrix_type;
template <typename Op>
using OutputDataParallelMatrixType = typename OperatorTraits<Op>::output_data_parallel_matrix_type;
template <typename Op>
using InputModelParallelMatrixType = typename OperatorTraits<Op>::input_model_parallel_matrix_type;
template <typename Op>
using OutputModelParallelMatrixType =
    typename OperatorTraits<Op>::output_model_parallel_matrix_type;

template <typename Op>
using InputTensorType = typename OperatorTraits<Op>::input_tensor_type;
template <typename Op>
using OutputTensorType = typename OperatorTraits<Op>::output_tensor_type;
template <typename Op>
using InputConstTensorType = typename OperatorTraits<Op>::input_const_tensor_type;
template <typename Op>
using OutputConstTensorType = typename OperatorTraits<Op>::output_const_tensor_type;

}  // namespace ringops
