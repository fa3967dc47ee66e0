// What only the Python package needs.
#include <sys/mman.h>
#include <unistd.h>

#include "core/dtypes.h"
#include "core/view.h"
#include "ringops/ops.h"

namespace ringops::detail {

void run_arithmetic(int op, const DLTensor& a, const DLTensor& b, DLTensor& out) {
  constexpr std::array kOps{add, sub, mul, ringops::div, div_trunc, div_floor};
  kOps.at(op)(a, b, out, 0);
}

bool result_follows(const DLTensor& a, const DLTensor& b) {
  if (b.ndim > a.ndim) return false;
  for (int axis = 0, skipped = a.ndim - b.ndim; axis < a.ndim; ++axis) {
    const bool is_stretched = a.shape[axis] == 1 && axis >= skipped && b.shape[axis - skipped] != 1;
    const bool repeats = a.shape[axis] != 1 && a.strides && a.strides[axis] == 0;
    if (is_stretched || repeats) return false;
  }
  return true;
}

ArrayLayout::ArrayLayout(const DLTensor& array, const std::string& name) {
  const View view(array, name.c_str(), kAnyDevice);
  address = reinterpret_cast<uintptr_t>(view.data);
  device = view.device;
  dtype = describe(view.dtype);
  shape.assign(view.shape.begin(), view.shape.end());
  strides.assign(view.strides, view.strides + view.shape.ndim());
}

void require_writable(DLTensor&) {}

void mark_byte_strides(uintptr_t managed_tensor, uint8_t code, uint8_t bits) {
  DLTensor& tensor = reinterpret_cast<DLManagedTensorVersioned*>(managed_tensor)->dl_tensor;
  tensor.dtype = {code, bits, 1};
  tensor.device.device_id = kByteStridesDeviceId;
}

void advise_huge_pages(uintptr_t address, size_t bytes) {
  const size_t skipped = -address % sysconf(_SC_PAGESIZE);
  if (bytes <= skipped) return;
  // It is only advice, so a refusal does not matter.
  madvise(reinterpret_cast<void*>(address + skipped), bytes - skipped, MADV_HUGEPAGE);
}

}  // namespace ringops::detail
