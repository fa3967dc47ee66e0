// Stands for the .cu files in a build without CUDA. Callers use require_device first, so only it
// and the two queries are ever reached.
#include "core/text.h"
#include "cuda/backend.h"

namespace ringops::cuda {
namespace {

[[noreturn]] void absent() { throw CudaError("ringops was built without CUDA"); }

}  // namespace

bool built() { return false; }
int device_count() { return 0; }

void require_device(int device, const char* name) {
  reject<CudaError>(name, " is on CUDA device ", device,
                    ", but ringops was built without CUDA; reinstall it with nvcc on the PATH and "
                    "RINGOPS_CUDA=ON");
}

char* allocate(int, size_t) { absent(); }
void release(int, char*) noexcept {}
void copy_bytes(int, void*, const void*, size_t, Stream) { absent(); }
void wait_for(int, Stream) { absent(); }
std::shared_ptr<char> scratch(int, size_t, Stream) { absent(); }
void elementwise(BinaryOp, const View&, const View&, const View&, Stream) { absent(); }
void copy(const View&, const View&, Stream) { absent(); }
void backward(const BackwardProblem&, Stream) { absent(); }
int64_t reduce_workspace_bytes(const ReduceProblem&) { absent(); }
void reduce(const ReduceProblem&, const View&, char*, Stream) { absent(); }
std::shared_ptr<Stager> stage(const View&, Stream) { absent(); }

}  // namespace ringops::cuda
