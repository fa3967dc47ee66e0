// CUDA devices. This header needs no CUDA toolkit, and is the same whether or not CUDA was built.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace ringops {

/// A cudaStream_t, as a number. 0 is the legacy default stream.
using Stream = uintptr_t;

/// A collective reduces chunks of at least this many bytes on the device, and others on the host.
constexpr size_t kOnDeviceThreshold = 256 << 10;

/// A CUDA call failed, or there is no CUDA in this build or no driver on this machine.
class CudaError : public std::runtime_error {
 public:
  explicit CudaError(const std::string& message) : std::runtime_error(message) {}
};

/// Whether this build has the CUDA kernels.
bool cuda_built();

/// How many devices there are to use: 0 without the kernels or without a driver.
int cuda_device_count();

/// Sets the stream on which this thread's collectives read and write device tensors. A collective
/// may return while its last writes are still queued there.
void set_collective_stream(Stream stream);

/// Waits for all that is queued on a stream.
void synchronize(int device, Stream stream = 0);

/// Device memory, for programs that have no other source of it.
class DeviceBuffer {
 public:
  explicit DeviceBuffer(size_t bytes, int device = 0);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  uintptr_t address() const { return address_; }

  /// Copies to the start of the buffer, after what is queued on the stream, and waits for it.
  void upload(const void* data, size_t bytes, Stream stream = 0);

  /// Copies from the start of the buffer, after what is queued on the stream, and waits for it.
  void download(void* data, size_t bytes, Stream stream = 0) const;

  /// Queues a copy of the whole of another buffer on this device to the start of this one.
  void copy_from(const DeviceBuffer& other, Stream stream = 0);

 private:
  uintptr_t address_ = 0;
  size_t bytes_;
  int device_;
};

}  // namespace ringops
