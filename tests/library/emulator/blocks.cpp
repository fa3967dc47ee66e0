// Runs a grid's blocks one after another, and a block's threads as fibers.
//
// Each warp runs as far as it can, up to a barrier, before the next starts: a schedule that a
// device may take, and the one that most exposes a missing barrier. One order of the warps would
// still hide some, so blocks take turns to run them forwards and backwards.
//
// It is compiled without the sanitizer, which is told of each switch instead.
#include <cuda_runtime.h>
#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>

dim3 threadIdx, blockIdx, gridDim;

namespace emulator {
namespace {

constexpr unsigned kWarp = 32, kMostThreads = 1024;
constexpr size_t kStackBytes = 256 << 10;

enum class State { shuffling, at_barrier, done };

struct Context {
  void* jump[5];
  const void* stack = nullptr;
  size_t stack_bytes = 0;
};

struct Fiber : Context {
  State state;
  uint64_t offered, received;
  int distance;
};

Fiber fibers[kMostThreads];
Context scheduler;
const std::function<void()>* body;
bool backwards = false;

[[noreturn]] void fail(const char* fault) {
  std::fprintf(stderr, "CUDA emulator: %s, in block %u\n", fault, blockIdx.x);
  std::abort();
}

[[noreturn, gnu::noinline]] void jump_to(Context& to) { __builtin_longjmp(to.jump, 1); }

void serve();

/// The first switch to a fiber starts it. Later ones skip swapcontext's system calls.
[[gnu::noinline]] void switch_to(Context& from, Context& to) {
  const bool started = &to == &scheduler || to.stack;
  if (!started) to.stack = std::malloc(to.stack_bytes = kStackBytes);
  if (__builtin_setjmp(from.jump) == 0) {
    __sanitizer_start_switch_fiber(nullptr, to.stack, to.stack_bytes);
    if (started) jump_to(to);
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack = {const_cast<void*>(to.stack), 0, to.stack_bytes};
    makecontext(&start, serve, 0);
    setcontext(&start);
  }
  __sanitizer_finish_switch_fiber(nullptr, &to.stack, &to.stack_bytes);
}

Fiber& pause(State state) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.state = state;
  switch_to(fiber, scheduler);
  return fiber;
}

void serve() {
  __sanitizer_finish_switch_fiber(nullptr, &scheduler.stack, &scheduler.stack_bytes);
  for (;;) {
    (*body)();
    pause(State::done);
  }
}

/// Returns where its threads all stopped: at a barrier, or at the end.
State run_warp(unsigned first) {
  Fiber* const lanes = fibers + first;
  for (;;) {
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      threadIdx.x = first + lane;
      switch_to(scheduler, lanes[lane]);
      if (lanes[lane].state != lanes[0].state) fail("a warp's threads wait in different places");
    }
    if (lanes[0].state != State::shuffling) return lanes[0].state;
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      lanes[lane].received = lanes[(lane ^ lanes[lane].distance) % kWarp].offered;
    }
  }
}

void run_block(unsigned warps) {
  backwards = !backwards;
  for (unsigned waiting = warps; waiting != 0;) {
    waiting = 0;
    for (unsigned turn = 0; turn < warps; ++turn) {
      waiting += run_warp((backwards ? warps - 1 - turn : turn) * kWarp) == State::at_barrier;
    }
    if (waiting != 0 && waiting != warps) fail("only some warps reached a barrier");
  }
}

}  // namespace

void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& thread) {
  if (threads % kWarp != 0 || threads > kMostThreads) fail("a block is not whole warps");
  body = &thread;
  gridDim.x = blocks;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block(threads / kWarp);
}

uint64_t shuffle_xor(uint64_t value, int distance) {
  fibers[threadIdx.x].offered = value;
  fibers[threadIdx.x].distance = distance;
  return pause(State::shuffling).received;
}

}  // namespace emulator

void __syncthreads() { emulator::pause(emulator::State::at_barrier); }
