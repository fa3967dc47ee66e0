#include "ringops/operator.h"

#include "core/dtypes.h"
#include "core/text.h"
#include "core/view.h"
#include "dist/devices.h"
#include "dist/layouts.h"
#include "ringops/errors.h"

namespace ringops {
namespace {

std::vector<Form> forms_of(const std::vector<Operand>& operands) {
  std::vector<Form> forms;
  for (const Operand& operand : operands) forms.push_back(operand.form());
  return forms;
}

std::string describe_form(const Form& form) {
  const std::string shape = describe(Shape(form.shape));
  if (!form.distribution) return "an array of shape " + shape;
  return text("a ", shape, " matrix in ", placing(*form.distribution));
}

void require_form(const Form& given, const Form& expected, const char* list, size_t place) {
  if (!same_type(given.dtype, expected.dtype)) {
    reject<DTypeError>(list, "[", place, "] has dtype ", describe(given.dtype), "; expected ",
                       describe(expected.dtype));
  }
  if (given.shape == expected.shape && given.distribution == expected.distribution) return;
  std::string remedy;
  if (given.shape == expected.shape && given.distribution && expected.distribution) {
    const bool same_grid = given.distribution->grid() == expected.distribution->grid();
    remedy = text(": call ", list, "[", place, "].redistribute(\"",
                  name_of(expected.distribution->layout()),
                  same_grid ? "\")" : "\", grid=...) with that grid");
  }
  if (expected.distribution && !given.distribution) {
    remedy = text(": call DistMatrix.from_global(grid, array, \"",
                  name_of(expected.distribution->layout()), "\")");
  }
  reject(list, "[", place, "] is ", describe_form(given), "; expected ", describe_form(expected),
         remedy);
}

void require_forms(const std::vector<Operand>& given, const std::vector<Form>& expected,
                   const char* list, Device device) {
  if (given.size() != expected.size())
    reject("got ", given.size(), " ", list, "; expected ", expected.size());
  for (size_t place = 0; place < given.size(); ++place) {
    require_form(given[place].form(), expected[place], list, place);
    if ((given[place].local().device.device_type == kDLCPU) != (device == Device::cpu)) {
      reject(list, "[", place, "] is not on this operator's device, '", name_of(device), "'");
    }
  }
}

void require_results(const std::vector<Operand>& results, const std::vector<Form>& expected,
                     const char* list, Device device) {
  require_forms(results, expected, list, device);
  for (const Operand& result : results) {
    const View view(result.local(), list, kAnyDevice);
    require_output(view, view.shape, view.dtype);
  }
}

}  // namespace

std::vector<Form> AnyOperator::output_forms(const std::vector<Form>& inputs) const {
  for (const Form& input : inputs) check_type(input.dtype);
  return infer(inputs);
}

void AnyOperator::forward(const std::vector<Operand>& inputs,
                          const std::vector<Operand>& outputs) const {
  const std::vector<Form> forms = forms_of(inputs), results = output_forms(forms);
  require_forms(inputs, forms, "inputs", runs_on());
  require_results(outputs, results, "outputs", runs_on());
  run_forward(inputs, outputs);
}

void AnyOperator::backward(const std::vector<Operand>& inputs,
                           const std::vector<Operand>& output_grads,
                           const std::vector<Operand>& input_grads) const {
  const std::vector<Form> forms = forms_of(inputs), results = output_forms(forms);
  require_forms(inputs, forms, "inputs", runs_on());
  require_forms(output_grads, results, "output_grads", runs_on());
  require_results(input_grads, forms, "input_grads", runs_on());
  run_backward(inputs, output_grads, input_grads);
}

void AnyOperator::require_type(DLDataType input, DLDataType expected) {
  if (!same_type(input, expected)) {
    reject<DTypeError>("an input has dtype ", describe(input),
                       ", but this operator was created for ", describe(expected));
  }
}

void AnyOperator::require_count(const std::vector<Form>& inputs, size_t count) {
  if (inputs.size() != count) reject("got ", inputs.size(), " inputs; expected ", count);
}

}  // namespace ringops
