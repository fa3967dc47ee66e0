// An axis of length 1 is held by the first of the ranks that share it. So a stretched input in the
// result's layout is broadcast from that rank, and its gradient is reduced to it.
#include "dist/broadcast_operand.h"

#include <algorithm>

#include "core/text.h"
#include "dist/layouts.h"
#include "dist/line.h"
#include "dist/operands.h"
#include "ringops/ops.h"

namespace ringops {
namespace {

bool is_replicated(const Form& form) {
  return !form.distribution || form.distribution->layout() == Layout::star_star;
}

int64_t extent_of(const Form& form, int axis) { return Shape(form.shape).from_end(1 - axis); }

bool is_vector(const Form& form) { return extent_of(form, 0) == 1 || extent_of(form, 1) == 1; }

Operand as_matrix(Operand operand) {
  while (operand.form().shape.size() < 2) operand = operand.with_axis(0);
  return operand;
}

/// The matrix whose layout the others should follow, if there is one.
std::optional<size_t> leader_of(const std::vector<Form>& inputs) {
  const auto weight = [](const Form& form) {
    return !form.distribution ? 0 : !is_vector(form) ? 3 : is_replicated(form) ? 1 : 2;
  };
  const auto leader = std::max_element(inputs.begin(), inputs.end(),
                                       [&](auto& a, auto& b) { return weight(a) < weight(b); });
  return leader->distribution ? std::optional(leader - inputs.begin()) : std::nullopt;
}

void require_fit(const Form& input, size_t place, const Distribution& led, size_t leader) {
  const std::string name = text("inputs[", place, "]"), other = text("inputs[", leader, "]");
  const std::string layout = text('"', name_of(led.layout()), '"');
  if (!input.distribution) {
    if (input.shape.size() <= 2 && is_vector(input)) return;
    reject(name, " is an array of shape ", describe(Shape(input.shape)),
           ", and only a vector broadcasts over a distributed matrix: call DistMatrix.from_global(",
           other, ".grid, ", name, ", ", layout, ")");
  }
  const Grid& grid = input.distribution->grid();
  if (&grid.context() != &led.grid().context()) {
    reject(name, " and ", other, " are on grids of different groups: call DistMatrix.from_global(",
           other, ".grid, ", name, ".to_global(), ", layout, ")");
  }
  if (!(grid == led.grid())) {
    reject(name, " is on a ", grid.height(), " x ", grid.width(), " grid, but ", other, " on a ",
           led.grid().height(), " x ", led.grid().width(), " one: call ", name, ".redistribute(",
           layout, ", grid=", other, ".grid)");
  }
  if (input.distribution->layout() != led.layout() && !(is_replicated(input) && is_vector(input))) {
    reject(name, " is in layout ", name_of(input.distribution->layout()), ", but ", other, " in ",
           name_of(led.layout()), ": call ", name, ".redistribute(", layout, ")");
  }
}

}  // namespace

Form broadcast_form(const std::vector<Form>& inputs, DLDataType dtype) {
  Extents shape;
  for (const Form& input : inputs)
    shape = shape.empty() ? input.shape : broadcast_shapes(shape, input.shape);
  const std::optional<size_t> leader = leader_of(inputs);
  if (!leader) return {dtype, shape};
  const Distribution& led = *inputs[*leader].distribution;
  for (size_t place = 0; place < inputs.size(); ++place)
    require_fit(inputs[place], place, led, *leader);
  return Form::matrix(dtype, Distribution(led.grid(), led.layout(), shape[0], shape[1]));
}

BroadcastOperand::BroadcastOperand(const Form& input, const Distribution& result)
    : result_(result),
      replicated_(is_replicated(input)),
      stretched_{extent_of(input, 0) != result.extent(0), extent_of(input, 1) != result.extent(1)} {
}

Extents BroadcastOperand::shape() const {
  return {stretched_[0] ? 1 : result_.held(0).count, stretched_[1] ? 1 : result_.held(1).count};
}

Operand BroadcastOperand::values(const Operand& input) const {
  Operand values = as_matrix(input);
  for (int axis : {0, 1}) {
    if (!is_dealt(axis)) continue;
    if (replicated_ && !stretched_[axis]) values = values.part(axis, result_.held(axis));
    if (replicated_ || !stretched_[axis]) continue;
    Extents extents = values.form().local_shape();
    const bool holds_it = std::exchange(extents[axis], 1) == 1;
    if (!holds_it) values = new_array(input.form().dtype, extents);
    Line(result_, axis, "broadcast a vector").broadcast(values);
  }
  return values;
}

bool BroadcastOperand::shares_gradient() const {
  const auto shares = [&](int axis) { return is_dealt(axis) && (replicated_ || stretched_[axis]); };
  return shares(0) || shares(1);
}

Operand BroadcastOperand::contribution(const Operand& gradient) const {
  if (!shares_gradient()) return as_matrix(gradient);
  return new_array(to_dlpack(accumulator_for(computable(gradient.form().dtype), false)), shape());
}

void BroadcastOperand::finish(const Operand& contribution, const Operand& gradient) const {
  if (!shares_gradient()) return;
  for (int axis : {0, 1}) {
    if (is_dealt(axis) && stretched_[axis]) {
      Line(result_, axis, "sum a gradient").allreduce(contribution, ReduceMode::sum);
    }
  }
  const DLDataType dtype = gradient.form().dtype;
  Operand sum = same_type(contribution.form().dtype, dtype)
                    ? contribution
                    : converted(contribution, computable(dtype));
  for (int axis : {0, 1}) {
    if (!is_dealt(axis) || stretched_[axis] || !replicated_) continue;
    Extents extents = sum.form().shape;
    const int64_t extent = extents[axis] = result_.extent(axis), step = result_.held(axis).step;
    const Operand whole = new_array(sum.form().dtype, extents);
    std::vector<Operand> parts;
    for (int64_t first = 0; first < step; ++first) {
      parts.push_back(whole.part(axis, {first, step, (extent - first + step - 1) / step}));
    }
    Line(result_, axis, "gather a gradient").allgather(sum, parts);
    sum = whole;
  }
  assign(as_matrix(gradient), sum);
}

}  // namespace ringops
