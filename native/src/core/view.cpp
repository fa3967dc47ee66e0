#include "core/view.h"

#include <cstdlib>
#include <numeric>

#include "core/dtypes.h"
#include "core/text.h"
#include "ringops/errors.h"

namespace ringops {
namespace {

void set_dense_strides(View& view) {
  int64_t stride = view.item;
  for (int axis = view.shape.ndim() - 1; axis >= 0; --axis) {
    view.strides[axis] = stride;
    stride *= view.shape[axis];
  }
}

int device_of(const DLTensor& tensor, const char* name) {
  const int type = tensor.device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return kHost;
  if ((type == kDLCUDA || type == kDLCUDAManaged) && tensor.device.device_id >= 0) {
    return tensor.device.device_id;
  }
  reject(name, " is on DLPack device (", type, ", ", tensor.device.device_id,
         "); expected the CPU or a CUDA device");
}

[[noreturn]] void reject_size(const View& view) {
  reject(view.name, " has shape ", describe(view.shape), "; the limit is 2^", kMaxCountBits,
         " elements");
}

struct Span {
  intptr_t begin;
  intptr_t end;
};

/// With a `period`, it leaves out the axes that step by whole periods.
Span span_of(const View& view, int64_t period = 0) {
  const auto start = reinterpret_cast<intptr_t>(view.data);
  Span span{start, start + view.item};
  for (int axis = 0; axis < view.shape.ndim(); ++axis) {
    if (period != 0 && view.strides[axis] % period == 0) continue;
    const int64_t reach = (view.shape[axis] - 1) * view.strides[axis];
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

/// Whether the views keep to different parts of every `period` bytes, as columns of a matrix do.
bool interleaved(const View& a, const View& b, int64_t period) {
  if (period == 0) return false;
  const Span first = span_of(a, period), second = span_of(b, period);
  const int64_t phase = ((second.begin - first.begin) % period + period) % period;
  return first.end - first.begin <= phase && second.end - second.begin <= period - phase;
}

bool may_overlap_itself(const View& view) {
  if (view.contiguous()) return false;
  Loops<1> loops;
  for (int axis = 0; axis < view.shape.ndim(); ++axis) {
    loops.push({view.shape[axis], {view.strides[axis]}});
  }
  loops.follow_first_array();
  int64_t covered = view.item;
  for (const Axis<1>& axis : loops) {
    if (axis.stride[0] < covered) return true;
    covered += (axis.extent - 1) * axis.stride[0];
  }
  return false;
}

}  // namespace

void Shape::reject_ndim(int64_t ndim) {
  reject("a shape has ", ndim, " dimensions; the limit is ", kMaxDims);
}

void Shape::reject_extent(int64_t extent) {
  reject("a shape cannot hold the negative size ", extent);
}

std::string describe(const Shape& shape) {
  return text("(", join(shape), shape.ndim() == 1 ? ",)" : ")");
}

View::View(const DLTensor& tensor, const char* name) : View(tensor, name, kAnyDevice) {
  if (device != kHost) reject(name, " is on CUDA device ", device, "; expected the CPU");
}

View::View(const DLTensor& tensor, const char* name, AnyDevice)
    : name(name),
      data(static_cast<char*>(tensor.data) + tensor.byte_offset),
      device(device_of(tensor, name)),
      dtype(tensor.dtype),
      item(tensor.dtype.bits / 8),
      count(1),
      shape(tensor.shape, tensor.ndim) {
  if (item == 0 || dtype.bits % 8 != 0 || dtype.lanes != 1) {
    reject<DTypeError>(name, " has dtype ", describe(dtype), ", which is not a whole-byte scalar");
  }
  int64_t capacity = item;  // Even an empty array's strides must fit.
  for (int64_t extent : shape) {
    if (__builtin_mul_overflow(capacity, std::max<int64_t>(extent, 1), &capacity)) {
      reject_size(*this);
    }
    count *= extent;
  }
  if (count > int64_t{1} << kMaxCountBits) reject_size(*this);
  if (count != 0 && !tensor.data) reject(name, " has no data");
  if (!tensor.strides) {
    set_dense_strides(*this);
    return;
  }
  // CuPy divides a negative stride by the item size as unsigned, which multiplying so undoes.
  const uint64_t unit = tensor.device.device_id == kByteStridesDeviceId ? 1 : item;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    strides[axis] = shape[axis] > 1 ? tensor.strides[axis] * unit : 0;
  }
}

View::View(char* memory, const View& like, const Shape& shape)
    : name(like.name),
      data(memory),
      device(like.device),
      dtype(like.dtype),
      item(like.item),
      count(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>())),
      shape(shape) {
  set_dense_strides(*this);
}

int64_t View::word() const {
  uintptr_t low_bits =
      item | sizeof(int64_t) | (count == 0 ? 0 : reinterpret_cast<uintptr_t>(data));
  for (int back = 0; back < shape.ndim(); ++back) low_bits |= stride_from_end(back);
  return low_bits & -low_bits;
}

bool View::contiguous() const {
  int64_t expected = item;
  for (int axis = shape.ndim() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return count == 0;
    expected *= shape[axis];
  }
  return true;
}

bool may_overlap(const View& a, const View& b) {
  if (a.count == 0 || b.count == 0) return false;
  const Span first = span_of(a);
  const Span second = span_of(b);
  if (first.end <= second.begin || second.end <= first.begin) return false;
  if (a.data == b.data) return true;

  int64_t common = 0;
  for (const View* view : {&a, &b}) {
    for (int back = 0; back < view->shape.ndim(); ++back) {
      const int64_t stride = std::abs(view->stride_from_end(back));
      if (interleaved(a, b, stride)) return false;
      common = std::gcd(common, stride);
    }
  }
  return !interleaved(a, b, common);
}

bool same_elements(const View& a, const View& b) {
  if (a.data != b.data || a.item != b.item) return false;
  for (int back = 0; back < std::max(a.shape.ndim(), b.shape.ndim()); ++back) {
    if (a.shape.from_end(back) != b.shape.from_end(back)) return false;
    if (a.stride_from_end(back) != b.stride_from_end(back)) return false;
  }
  return true;
}

void require_same_dtype(const View& a, const View& b) {
  if (same_type(a.dtype, b.dtype)) return;
  reject<DTypeError>(a.name, " has dtype ", describe(a.dtype), " but ", b.name, " has dtype ",
                     describe(b.dtype));
}

void require_disjoint(const View& a, const View& b) {
  if (may_overlap(a, b)) reject(a.name, " may overlap ", b.name);
}

void require_output(const View& out, const Shape& shape, DLDataType dtype) {
  if (!same_type(out.dtype, dtype)) {
    reject<DTypeError>(out.name, " has dtype ", describe(out.dtype), "; expected ",
                       describe(dtype));
  }
  if (!(out.shape == shape)) {
    reject(out.name, " has shape ", describe(out.shape), "; expected ", describe(shape));
  }
  if (may_overlap_itself(out)) reject(out.name, " has elements that may share memory");
}

}  // namespace ringops
