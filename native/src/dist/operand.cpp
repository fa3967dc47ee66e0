#include "ringops/operand.h"

#include "core/dtypes.h"
#include "core/text.h"
#include "core/view.h"
#include "dist/devices.h"
#include "dist/layouts.h"

namespace ringops {

Device device_named(const std::string& name) {
  return enumerator_named<Device>("device", name, kDeviceNames);
}

std::string element_name(DLDataType type) { return describe(type); }

Form Form::matrix(DLDataType dtype, const Distribution& distribution) {
  return {dtype, {distribution.extent(0), distribution.extent(1)}, distribution};
}

Extents Form::local_shape() const {
  return distribution ? Extents{distribution->held(0).count, distribution->held(1).count} : shape;
}

Operand::Operand(const DLTensor& array) : form_{array.dtype, {}}, tensor_(array) {
  const View view(array, "an operand", kAnyDevice);
  form_.shape = shape_ = Extents(view.shape.begin(), view.shape.end());
  for (int axis = 0; axis < array.ndim; ++axis) {
    if (view.strides[axis] % view.item != 0) reject("an operand's strides are not whole elements");
    strides_.push_back(view.strides[axis] / view.item);
  }
  tensor_.data = view.data;
  tensor_.byte_offset = 0;
  if (view.device == kHost) tensor_.device = {kDLCPU, 0};
}

Operand::Operand(const DLTensor& block, const Distribution& distribution) : Operand(block) {
  form_ = Form::matrix(block.dtype, distribution);
  if (tensor_.device.device_type != kDLCPU) reject("a distributed matrix lives on the CPU");
  if (shape_ != form_.local_shape()) {
    reject("the block has shape ", describe(Shape(shape_)), ", but of a ",
           describe(Shape(form_.shape)), " matrix in ", name_of(distribution.layout()),
           " this rank holds ", describe(Shape(form_.local_shape())));
  }
}

Operand::Operand(Form form) : form_(std::move(form)), shape_(form_.local_shape()), tensor_{} {
  int64_t count = 1, bytes;
  for (int64_t extent : Shape(shape_)) {
    strides_.push_back(count);
    if (__builtin_mul_overflow(count, extent, &count)) throw std::bad_alloc();
  }
  if (__builtin_mul_overflow(count, form_.dtype.bits / 8 * form_.dtype.lanes, &bytes))
    throw std::bad_alloc();
  storage_.reset(new char[bytes]);
  tensor_.data = storage_.get();
  tensor_.device = {kDLCPU, 0};
  tensor_.dtype = form_.dtype;
}

DLTensor Operand::local() const {
  DLTensor tensor = tensor_;
  tensor.ndim = shape_.size();
  tensor.shape = const_cast<int64_t*>(shape_.data());
  tensor.strides = const_cast<int64_t*>(strides_.data());
  return tensor;
}

Operand Operand::transposed() const {
  Operand result = *this;
  std::reverse(result.shape_.begin(), result.shape_.end());
  std::reverse(result.strides_.begin(), result.strides_.end());
  result.form_ = {form_.dtype, result.shape_};
  return result;
}

Operand Operand::part(int axis, Indices indices) const {
  const int64_t last = indices.first + (indices.count - 1) * indices.step;
  if (indices.count < 0 ||
      (indices.count && (indices.first < 0 || indices.step < 1 || last >= shape_.at(axis)))) {
    reject<std::out_of_range>("these indices are outside an axis of length ", shape_.at(axis));
  }
  Operand result = *this;
  if (indices.count > 0 && tensor_.data) {
    result.tensor_.data =
        static_cast<char*>(tensor_.data) + indices.first * strides_[axis] * (form_.dtype.bits / 8);
  }
  result.shape_.at(axis) = indices.count;
  result.strides_[axis] *= indices.step;
  result.form_ = {form_.dtype, result.shape_};
  return result;
}

Operand Operand::with_axis(int axis) const {
  if (axis < 0 || size_t(axis) > shape_.size())
    reject<std::out_of_range>("there is no axis ", axis);
  Operand result = *this;
  result.shape_.insert(result.shape_.begin() + axis, 1);
  result.strides_.insert(result.strides_.begin() + axis, 1);
  result.form_ = {form_.dtype, result.shape_};
  return result;
}

}  // namespace ringops
