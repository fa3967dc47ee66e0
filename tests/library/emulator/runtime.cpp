// Memory, streams and events. Queued work runs as late as it may, when someone waits for it, so a
// missing wait gives a wrong result every time. Any number is a stream. One thread at a time uses
// it.
#include <cuda_runtime.h>

#include <cstdlib>
#include <deque>
#include <map>
#include <utility>

struct Event {
  cudaStream_t stream = nullptr;
  uint64_t after = 0;  // How much of that stream's work comes before it.
};

namespace {

constexpr int kDevices = 2;

struct Queue {
  std::deque<std::function<void()>> work;
  uint64_t finished = 0;

  uint64_t end() const { return finished + work.size(); }

  void run_to(uint64_t count) {
    for (; finished < count; ++finished, work.pop_front()) work.front()();
  }
};

std::map<uintptr_t, Queue> queues;
int current_device = 0;
int64_t waits = 0, launches = 0, allocations = 0, calls_to_failure = -1;
int64_t pools = 0;
bool capturing = false;
cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

bool forbidden_by_capture() { return capturing && capture_mode != cudaStreamCaptureModeRelaxed; }

/// 0 and 1 both name the default stream.
Queue& queue_of(cudaStream_t stream) {
  return queues[std::max<uintptr_t>(reinterpret_cast<uintptr_t>(stream), 1)];
}

template <typename Action>
cudaError_t unless_failing(Action action) {
  if (calls_to_failure >= 0 && calls_to_failure-- == 0) return cudaErrorLaunchFailure;
  action();
  return cudaSuccess;
}

cudaError_t queue(cudaStream_t stream, std::function<void()> work) {
  return unless_failing([&] { queue_of(stream).work.push_back(std::move(work)); });
}

}  // namespace

// For the tests.
extern "C" {
int64_t emulator_waits() { return waits; }
int64_t emulator_launches() { return launches; }
int64_t emulator_allocations() { return allocations; }
int64_t emulator_pools() { return pools; }
int64_t emulator_capture_mode() { return capture_mode; }
int64_t emulator_set_capturing(int64_t on) { return std::exchange(capturing, on); }
int64_t emulator_current_device() { return current_device; }
int64_t emulator_queued(cudaStream_t stream) { return queue_of(stream).work.size(); }

/// Makes a later call fail, after `calls` that succeed. Returns what was left of the last count.
int64_t emulator_fail_after(int64_t calls) { return std::exchange(calls_to_failure, calls); }
}

const char* cudaGetErrorName(cudaError_t) { return "cudaErrorEmulated"; }
const char* cudaGetErrorString(cudaError_t) { return "an emulated failure"; }

cudaError_t cudaDriverGetVersion(int* version) {
  return unless_failing([&] { *version = 13000; });
}
cudaError_t cudaGetDeviceCount(int* count) {
  return unless_failing([&] { *count = kDevices; });
}
cudaError_t cudaGetDevice(int* device) {
  return unless_failing([&] { *device = current_device; });
}
cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidValue;
  return unless_failing([&] { current_device = device; });
}

// It is filled with NaNs, and ends exactly where AddressSanitizer starts to watch.
cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return unless_failing([&] {
    ++allocations;
    if (posix_memalign(memory, 256, bytes) != 0) std::abort();
    std::memset(*memory, 0xff, bytes);
  });
}

cudaError_t cudaFree(void* memory) {
  for (auto& [stream, queue] : queues) queue.run_to(queue.end());
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  return cudaMalloc(memory, bytes);
}
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  if (forbidden_by_capture()) return cudaErrorInvalidValue;
  ++pools;
  return unless_failing([&] { *pool = nullptr; });
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void*) {
  if (forbidden_by_capture()) return cudaErrorInvalidValue;
  return unless_failing([] {});
}
cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t, cudaStream_t) {
  return cudaMalloc(memory, bytes);
}
cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  queue_of(stream).work.push_back([memory] { std::free(memory); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  return queue(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  ++waits;
  return unless_failing([&] { queue_of(stream).run_to(queue_of(stream).end()); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return unless_failing([&] { *event = new Event; });
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return unless_failing([&] { *event = {stream, queue_of(stream).end()}; });
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  ++waits;
  return unless_failing([&] { queue_of(event->stream).run_to(event->after); });
}

cudaError_t emulator::queue_kernel(dim3 grid, dim3 block, cudaStream_t stream,
                                   std::function<void()> thread) {
  if (grid.x == 0 || grid.x > RINGOPS_MOST_BLOCKS) return cudaErrorInvalidValue;
  ++launches;
  return queue(stream, [=] { run_grid(grid.x, block.x, thread); });
}
