#include "cuda/devices.h"

#include "core/copy.h"
#include "core/text.h"

namespace ringops {
namespace {

thread_local Stream current_collective_stream = 0;

std::string describe_device(int device) {
  return device == kHost ? "the CPU" : text("CUDA device ", device);
}

void require_with(const View& first, const View& other) {
  if (other.device != first.device) {
    reject(other.name, " is on ", describe_device(other.device), " but ", first.name, " is on ",
           describe_device(first.device));
  }
  if (other.device != kHost && other.word() < std::min<int64_t>(other.item, 8)) {
    reject(other.name, " is on a device, and is not aligned to its elements");
  }
}

std::shared_ptr<char> memory_like(const View& view, Stream stream) {
  if (view.device != kHost) return cuda::scratch(view.device, view.bytes(), stream);
  return {new char[view.bytes()], std::default_delete<char[]>()};
}

void require_room(size_t bytes, size_t capacity) {
  if (bytes > capacity) reject("cannot copy ", bytes, " bytes; the buffer has ", capacity);
}

}  // namespace

void require_devices(const View& first, Views others, Views operands) {
  for (const View* other : others) {
    if (other) require_with(first, *other);
  }
  for (const View* operand : operands) {
    if (operand && (operand->device != kHost || operand->shape.ndim() != 0)) {
      require_with(first, *operand);
    }
  }
  if (first.device == kHost) return;
  require_with(first, first);
  cuda::require_device(first.device, first.name);
}

Copy::Copy(const View& like, Stream stream, bool filled)
    : memory_(memory_like(like, stream)), view(memory_.get(), like) {
  if (filled) copy_anywhere(view, like, stream);
}

void copy_anywhere(const View& to, const View& from, Stream stream) {
  if (to.device != kHost) return cuda::copy(to, from, stream);
  copy_view(to, from);
}

bool cuda_built() { return cuda::built(); }
int cuda_device_count() { return cuda::device_count(); }

void set_collective_stream(Stream stream) { current_collective_stream = stream; }
Stream collective_stream() { return current_collective_stream; }

void synchronize(int device, Stream stream) {
  cuda::require_device(device, "the stream");
  cuda::wait_for(device, stream);
}

DeviceBuffer::DeviceBuffer(size_t bytes, int device) : bytes_(bytes), device_(device) {
  cuda::require_device(device, "the buffer");
  address_ = reinterpret_cast<uintptr_t>(cuda::allocate(device, bytes));
}

DeviceBuffer::~DeviceBuffer() { cuda::release(device_, reinterpret_cast<char*>(address_)); }

void DeviceBuffer::upload(const void* data, size_t bytes, Stream stream) {
  require_room(bytes, bytes_);
  cuda::copy_bytes(device_, reinterpret_cast<void*>(address_), data, bytes, stream);
  cuda::wait_for(device_, stream);
}

void DeviceBuffer::copy_from(const DeviceBuffer& other, Stream stream) {
  require_room(other.bytes_, bytes_);
  if (&other == this) return;
  cuda::copy_bytes(device_, reinterpret_cast<void*>(address_),
                   reinterpret_cast<void*>(other.address_), other.bytes_, stream);
}

void DeviceBuffer::download(void* data, size_t bytes, Stream stream) const {
  require_room(bytes, bytes_);
  cuda::copy_bytes(device_, data, reinterpret_cast<void*>(address_), bytes, stream);
  cuda::wait_for(device_, stream);
}

}  // namespace ringops
