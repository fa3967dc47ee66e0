#include <map>
#include <mutex>

#include "core/text.h"
#include "cuda/backend.h"
#include "cuda/runtime.cuh"

namespace ringops::cuda {
namespace {

// Scratch memory up to this much stays with its pool, so that the next op need not map it again.
constexpr uint64_t kKeptScratchBytes = 64 << 20;

bool has_driver() {
  int version = 0;
  check(cudaDriverGetVersion(&version), "ask for the driver's version");
  return version != 0;
}

/// While a graph is being captured, setting up a pool is refused and spoils the capture, unless
/// the thread is in relaxed mode.
class RelaxedCapture {
 public:
  RelaxedCapture() { check(cudaThreadExchangeStreamCaptureMode(&mode_), "relax stream capture"); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

cudaMemPool_t scratch_pool(int device) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::lock_guard<std::mutex> lock(mutex);
  if (const auto found = pools.find(device); found != pools.end()) return found->second;
  const RelaxedCapture relaxed;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool;
  check(cudaMemPoolCreate(&pool, &properties), "make a memory pool");
  uint64_t kept = kKeptScratchBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept), "set up a pool");
  return pools[device] = pool;
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  reject<CudaError>("CUDA could not ", action, ": ", cudaGetErrorString(status), " (",
                    cudaGetErrorName(status), ")");
}

OnDevice::OnDevice(int device) {
  check(cudaGetDevice(&previous_), "find the current device");
  changed_ = previous_ != device;
  if (changed_) check(cudaSetDevice(device), "select a device");
}

// Destructors cannot throw. A device that fails in one fails the next checked call as well.
OnDevice::~OnDevice() {
  if (changed_) cudaSetDevice(previous_);
}

bool built() { return true; }

int device_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

void require_device(int device, const char* name) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess && !has_driver()) {
    reject<CudaError>(name, " is on CUDA device ", device, ", but no NVIDIA driver is installed");
  }
  check(status, "find a device");
  if (device < 0 || device >= count) {
    reject<CudaError>(name, " is on CUDA device ", device, ", but the number of devices is ",
                      count);
  }
}

char* allocate(int device, size_t bytes) {
  const OnDevice on(device);
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocate memory");
  return static_cast<char*>(memory);
}

void release(int, char* memory) noexcept { cudaFree(memory); }

void copy_bytes(int device, void* to, const void* from, size_t bytes, Stream stream) {
  if (bytes == 0) return;
  const OnDevice on(device);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle(stream)), "queue a copy");
}

void wait_for(int device, Stream stream) {
  const OnDevice on(device);
  check(cudaStreamSynchronize(handle(stream)), "finish a stream's work");
}

std::shared_ptr<char> scratch(int device, size_t bytes, Stream stream) {
  if (bytes == 0) return nullptr;
  const OnDevice on(device);
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, bytes, scratch_pool(device), handle(stream)),
        "allocate scratch memory");
  return {static_cast<char*>(memory), [device, stream](char* used) {
            try {
              const OnDevice again(device);
              check(cudaFreeAsync(used, handle(stream)), "free scratch memory");
            } catch (const CudaError&) {
              // As in ~OnDevice.
            }
          }};
}

}  // namespace ringops::cuda
