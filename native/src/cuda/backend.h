// All that the rest of the library asks of CUDA. The .cu files define it, or else absent.cpp does.
//
// Everything is queued on the stream, and only the functions that say so wait for the device.
#pragma once

#include <memory>

#include "core/problems.h"
#include "ringops/collectives.h"
#include "ringops/cuda.h"

namespace ringops::cuda {

bool built();
int device_count();

/// Throws CudaError, saying what is missing, unless the device that holds `name` can be used.
void require_device(int device, const char* name);

char* allocate(int device, size_t bytes);
void release(int device, char* memory) noexcept;

/// Either side may be on the host.
void copy_bytes(int device, void* to, const void* from, size_t bytes, Stream stream);
void wait_for(int device, Stream stream);

/// Memory that lasts until the work queued by the time of its release is done.
std::shared_ptr<char> scratch(int device, size_t bytes, Stream stream);

/// As their namesakes in cpu/. An operand of one element may be on the host.
void elementwise(BinaryOp op, const View& a, const View& b, const View& out, Stream stream);
void copy(const View& to, const View& from, Stream stream);
void backward(const BackwardProblem& problem, Stream stream);
int64_t reduce_workspace_bytes(const ReduceProblem& problem);
void reduce(const ReduceProblem& problem, const View& out, char* workspace, Stream stream);

/// A device tensor as a collective sees it: its bytes in row-major order, through pinned memory.
class Stager {
 public:
  virtual ~Stager() = default;

  /// Waits for these bytes, and starts to fetch those that follow.
  virtual void read(size_t offset, size_t bytes, char* to) = 0;
  virtual void write(size_t offset, size_t bytes, const char* from) = 0;

  /// kFoldBytes of pinned room for the partial results of one fold.
  virtual char* begin_fold() = 0;
  /// Queues partial[i] = partial[i] op element[offset / item + i], for a room from begin_fold.
  virtual void queue_fold(char* partial, DType partial_type, ReduceOp op, size_t offset,
                          size_t bytes) = 0;
  /// Waits for the fold that was queued on `partial`.
  virtual void await_fold(const char* partial) = 0;
};

/// The most that one fold takes, and how many may be unfinished.
constexpr size_t kFoldBytes = 256 << 10;
constexpr int kFoldsAtOnce = 4;

std::shared_ptr<Stager> stage(const View& view, Stream stream);

}  // namespace ringops::cuda
