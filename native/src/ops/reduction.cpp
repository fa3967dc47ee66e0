// Checks the arguments of a reduction, and works out its shapes and types.
#include "core/dtypes.h"
#include "core/integer_mean.h"
#include "core/text.h"
#include "core/view.h"
#include "cpu/reduce.h"
#include "cuda/devices.h"
#include "ringops/errors.h"
#include "ringops/ops.h"

namespace ringops {
namespace {

constexpr std::array kModeNames{"sum", "sum_sqr", "product", "min", "max", "mean"};
constexpr std::array kDataTypeNames{"default", "same", "float_o32xc32", "float_o16xc32"};

AxisSet resolve(const std::optional<std::vector<int64_t>>& axes, const Shape& shape) {
  if (!axes) return AxisSet().set();
  AxisSet set;
  for (int64_t axis : *axes) {
    if (axis < -shape.ndim() || axis >= shape.ndim()) {
      reject("axis ", axis, " is out of range for shape ", describe(shape));
    }
    const int64_t index = axis < 0 ? axis + shape.ndim() : axis;
    if (set[index]) reject("axis ", index, " is repeated in (", join(*axes), ")");
    set.set(index);
  }
  return set;
}

bool is_extreme(ReduceMode mode) { return mode == ReduceMode::min || mode == ReduceMode::max; }

/// Whether the integer type `wide` has every value of `narrow`.
bool holds(DType wide, DType narrow) {
  return wide == narrow || item_size(wide) > item_size(narrow);
}

Shape reduced_shape(const Shape& shape, AxisSet axes, ReduceMode mode, bool keepdims) {
  const bool needs_elements = is_extreme(mode) || mode == ReduceMode::mean;
  Shape result;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    if (axes[axis] && shape[axis] == 0 && needs_elements) {
      reject("cannot take the ", kModeNames[int(mode)], " over axis ", axis, " of shape ",
             describe(shape), ", which is empty");
    }
    if (!axes[axis] || keepdims) result.push(axes[axis] ? 1 : shape[axis]);
  }
  return result;
}

}  // namespace

class Reduction::Checked {
 public:
  Checked(const Reduction& reduction, const DLTensor& tensor)
      : x(tensor, "x", kAnyDevice),
        mode_(reduction.mode_),
        input_(computable(x.dtype)),
        output_(reduction.output_dtype(input_)),
        any_width_(reduction.data_type_ == DataType::automatic && is_integer(input_) &&
                   !is_extreme(mode_)),
        axes_(resolve(reduction.axes_, x.shape)),
        shape_(reduced_shape(x.shape, axes_, mode_, reduction.keepdims_)) {}

  void check_output(const View& out) const {
    const bool chooses = any_width_ && is_integer(out.dtype);
    if (chooses && !holds(computable(out.dtype), input_) && mode_ == ReduceMode::mean) {
      reject<DTypeError>("out has dtype ", describe(out.dtype), ", which cannot hold a mean of ",
                         describe(x.dtype));
    }
    require_output(out, shape_, chooses ? out.dtype : to_dlpack(output_));
  }

  int64_t workspace_bytes() const {
    int64_t bytes = 0;
    const auto measure = [&](const ReduceProblem& problem, DType) {
      bytes = std::max(bytes, x.device == kHost ? cpu::reduce_workspace_bytes(problem)
                                                : cuda::reduce_workspace_bytes(problem));
    };
    for_each_pass(output_, measure);
    // An output of any other integer type takes the passes that one of these does.
    if (any_width_) {
      for (DType output : {input_, DType::int64}) for_each_pass(output, measure);
    }
    return bytes;
  }

  void run(const View& out, char* workspace, Stream stream) const {
    for_each_pass(computable(out.dtype), [&](const ReduceProblem& problem, DType written) {
      View target = out;
      target.dtype = to_dlpack(written);
      x.device == kHost ? cpu::reduce(problem, target, workspace)
                        : cuda::reduce(problem, target, workspace, stream);
    });
  }

  const View x;

 private:
  /// Calls visit(problem, the type that it writes to the output).
  template <typename Visit>
  void for_each_pass(DType output, Visit visit) const {
    if (!is_integer(output))
      return visit({x, axes_, mode_, accumulator_for(output, false)}, output);
    if (mode_ != ReduceMode::mean) {
      return visit({x, axes_, mode_, output == input_ ? input_ : DType::int64}, output);
    }
    int64_t length = 1;
    for (int axis = 0; axis < x.shape.ndim(); ++axis) length *= axes_[axis] ? x.shape[axis] : 1;
    const bool refines = sum_may_overflow(input_, length);
    const DType estimate = output == DType::int64 ? DType::float64 : DType::float32;
    if (refines) visit({x, axes_, mode_, estimate}, estimate);
    visit({x, axes_, mode_, DType::int64, refines}, output);
  }

  const ReduceMode mode_;
  const DType input_, output_;
  const bool any_width_;  // Whether an integer output may have a type of its own.
  const AxisSet axes_;
  const Shape shape_;
};

ReduceMode reduce_mode_named(const std::string& name) {
  return enumerator_named<ReduceMode>("mode", name, kModeNames);
}

DataType data_type_named(const std::string& name) {
  if (name == "float_io16xc32") reject("data_type '", name, "' is deprecated; use 'float_o16xc32'");
  return enumerator_named<DataType>("data_type", name, kDataTypeNames);
}

Reduction::Reduction(ReduceMode mode, std::optional<std::vector<int64_t>> axes, bool keepdims,
                     DataType data_type)
    : mode_(mode), axes_(std::move(axes)), keepdims_(keepdims), data_type_(data_type) {
  if (size_t(mode) >= kModeNames.size()) reject("unknown mode ", int(mode));
  if (size_t(data_type) >= kDataTypeNames.size()) reject("unknown data_type ", int(data_type));
}

std::vector<int64_t> Reduction::output_shape(const std::vector<int64_t>& extents) const {
  const Shape shape(extents);
  const Shape result = reduced_shape(shape, resolve(axes_, shape), mode_, keepdims_);
  return {result.begin(), result.end()};
}

DType Reduction::output_dtype(DType input) const {
  if (data_type_ == DataType::as_input) return input;
  if (data_type_ == DataType::automatic) {
    if (!is_integer(input) || is_extreme(mode_)) return input;
    return mode_ == ReduceMode::mean ? DType::float64 : DType::int64;
  }
  const bool to_half = data_type_ == DataType::float_o16xc32;
  if (item_size(input) > 4 || (to_half && is_integer(input))) {
    reject<DTypeError>("data_type '", kDataTypeNames[int(data_type_)], "' does not take dtype ",
                       describe(to_dlpack(input)));
  }
  return to_half ? DType::float16 : DType::float32;
}

size_t Reduction::workspace_bytes(const DLTensor& x) const {
  const Checked checked(*this, x);
  require_one_device(checked.x, {});
  return checked.workspace_bytes();
}

void Reduction::run(const DLTensor& x, DLTensor& out_tensor, Stream stream) const {
  const Checked checked(*this, x);
  const View out(out_tensor, "out", kAnyDevice);
  checked.check_output(out);
  require_one_device(checked.x, {&out});
  if (!may_overlap(out, checked.x)) return checked.run(out, nullptr, stream);

  const Copy result(out, stream, false);
  checked.run(result.view, nullptr, stream);
  copy_anywhere(out, result.view, stream);
}

void Reduction::run_in(const DLTensor& x, DLTensor& out_tensor, DLTensor& workspace_tensor,
                       Stream stream) const {
  const Checked checked(*this, x);
  const View out(out_tensor, "out", kAnyDevice),
      workspace(workspace_tensor, "workspace", kAnyDevice);
  checked.check_output(out);
  require_one_device(checked.x, {&out, &workspace});
  if (!workspace.contiguous()) reject("workspace is not contiguous");
  if (const int64_t needed = checked.workspace_bytes(); workspace.bytes() < needed) {
    reject("workspace has ", workspace.bytes(), " bytes; this reduction needs ", needed);
  }
  require_disjoint(out, checked.x);
  require_disjoint(workspace, checked.x);
  require_disjoint(workspace, out);
  checked.run(out, workspace.data, stream);
}

}  // namespace ringops
