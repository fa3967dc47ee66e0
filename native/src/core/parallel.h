// The thread pool.
#pragma once

#include <cstdint>

namespace ringops {

/// Work that touches less memory than this is done sooner than it can be shared.
constexpr int64_t kParallelBytes = 512 << 10;

using RangeFunction = void (*)(const void* closure, int64_t begin, int64_t end);

void run_on_pool(int64_t count, int64_t bytes, RangeFunction function, const void* closure);

/// Calls body(begin, end) on ranges that together cover [0, count), and returns when all are done.
/// `bytes` is the memory that the whole job touches. `body` must not throw.
template <typename Body>
void parallel_for(int64_t count, int64_t bytes, const Body& body) {
  if (count < 2 || bytes < kParallelBytes) return body(0, count);
  const RangeFunction call = [](const void* closure, int64_t begin, int64_t end) {
    (*static_cast<const Body*>(closure))(begin, end);
  };
  run_on_pool(count, bytes, call, &body);
}

}  // namespace ringops
