#include "ringops/operator_call.h"

#include "dist/agreement.h"
#include "ringops/registry.h"

namespace ringops::detail {
namespace {

Operand operand_of(const DLTensor& local, const Distribution* distribution) {
  return distribution ? Operand(local, *distribution) : Operand(local);
}

}  // namespace

void OperatorCall::add_input(const DLTensor& local, const Distribution* distribution) {
  inputs_.push_back(operand_of(local, distribution));
}

void OperatorCall::add_output_grad(const DLTensor& local, const Distribution* distribution) {
  output_grads_.push_back(operand_of(local, distribution));
}

void OperatorCall::add_result(DLTensor& local, const Distribution* distribution) {
  results_.push_back(operand_of(local, distribution));
}

size_t OperatorCall::infer(const AnyOperator& op) {
  std::vector<Form> forms;
  for (const Operand& input : inputs_) forms.push_back(input.form());
  outputs_ = op.output_forms(forms);
  return outputs_.size();
}

std::string OperatorCall::dtype_of(size_t output) const {
  return element_name(outputs_.at(output).dtype);
}

Extents OperatorCall::shape_of(size_t output) const { return outputs_.at(output).shape; }

bool OperatorCall::is_distributed(size_t output) const {
  return outputs_.at(output).distribution.has_value();
}

Layout OperatorCall::layout_of(size_t output) const {
  return outputs_.at(output).distribution.value().layout();
}

void OperatorCall::forward(const AnyOperator& op) const { op.forward(inputs_, results_); }

void OperatorCall::backward(const AnyOperator& op) const {
  op.backward(inputs_, output_grads_, results_);
}

void OperatorCall::clear() {
  for (auto* operands : {&inputs_, &output_grads_, &results_}) operands->clear();
  outputs_.clear();
}

void refuse_call(Context& group, const std::string& reason) { announce_refusal(group, reason); }

void reserve_operator(const std::string& name, Device device, const std::string& engine) {
  register_factories(name, device, engine, {});
}

}  // namespace ringops::detail
