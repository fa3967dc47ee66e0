// For the Python package alone.
#pragma once

#include "ringops/operator.h"

namespace ringops::detail {

/// Gathers one pass's operands an array at a time, which the bindings do far sooner than they
/// convert a list. The caller keeps the arrays alive, and allocates the results.
class OperatorCall {
 public:
  /// `distribution` is null for a plain array.
  void add_input(const DLTensor& local, const Distribution* distribution);
  void add_output_grad(const DLTensor& local, const Distribution* distribution);
  void add_result(DLTensor& local, const Distribution* distribution);

  /// Checks the inputs, and returns how many outputs the next four can describe.
  size_t infer(const AnyOperator& op);
  std::string dtype_of(size_t output) const;
  Extents shape_of(size_t output) const;
  bool is_distributed(size_t output) const;
  Layout layout_of(size_t output) const;

  void forward(const AnyOperator& op) const;
  void backward(const AnyOperator& op) const;

  /// Makes it ready for another pass.
  void clear();

 private:
  std::vector<Operand> inputs_, output_grads_, results_;
  std::vector<Form> outputs_;
};

/// A collective that stands in for a call of Allgather or Allreduce which this rank has rejected.
void refuse_call(Context& group, const std::string& reason);

/// Takes a place in the registry for an operator that is written in Python.
void reserve_operator(const std::string& name, Device device, const std::string& engine);

}  // namespace ringops::detail
