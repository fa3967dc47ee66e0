// Checked use of the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include "ringops/cuda.h"

namespace ringops::cuda {

/// Throws CudaError unless `status` is success. `action` completes "could not ...".
void check(cudaError_t status, const char* action);

inline cudaStream_t handle(Stream stream) { return reinterpret_cast<cudaStream_t>(stream); }

/// Makes a device this thread's current one, until it goes out of scope.
class OnDevice {
 public:
  explicit OnDevice(int device);
  OnDevice(const OnDevice&) = delete;
  ~OnDevice();

 private:
  int previous_ = 0;
  bool changed_;
};

/// Every kernel has blocks of this many threads.
constexpr int kThreads = 256;
constexpr int kWarp = 32;

// A kernel's blocks loop over its tasks, so a grid need only be large enough to fill a device.
#ifndef RINGOPS_MOST_BLOCKS
#define RINGOPS_MOST_BLOCKS (1 << 20)
#endif

template <typename Job>
void launch(void (*kernel)(Job), int64_t tasks, Stream stream, const Job& job) {
  static_assert(sizeof job <= 4096, "the limit on a kernel's arguments before CUDA 12.1");
  if (tasks == 0) return;
  const unsigned blocks = tasks < RINGOPS_MOST_BLOCKS ? tasks : RINGOPS_MOST_BLOCKS;
  void* arguments[] = {const_cast<Job*>(&job)};
  check(cudaLaunchKernel(kernel, dim3(blocks), dim3(kThreads), arguments, 0, handle(stream)),
        "launch a kernel");
}

}  // namespace ringops::cuda
