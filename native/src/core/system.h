// The few Linux facilities that the thread pool and the transports share.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

namespace ringops {

using Clock = std::chrono::steady_clock;

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// Throws std::system_error for errno, saying what could not be done.
[[noreturn]] void throw_errno(const std::string& action);

/// Sleeps while `word` holds `expected`, for at most `limit`. It may be in shared memory.
void futex_wait(std::atomic<uint32_t>& word, uint32_t expected, std::chrono::nanoseconds limit);
void futex_wake(std::atomic<uint32_t>& word, int waiters);

/// An environment variable, without the blanks, carriage return or quotes that a file of settings
/// can leave round it. Empty if it is not set.
std::string setting(const char* name);

/// How many CPUs this process may run on.
int allowed_cpus();

/// A number that changes in the child of every fork.
uint64_t fork_count();

void yield_cpu();

/// A moment's rest inside a polling loop.
inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Polls `ready`: `pauses` times in place, then for up to `limit` giving the CPU to any other
/// thread that wants it, since that may be the one being waited for.
template <typename Ready>
bool spin_until(Ready ready, int pauses, std::chrono::nanoseconds limit) {
  for (int pause = 0; pause < pauses; ++pause) {
    if (ready()) return true;
    relax_cpu();
  }
  if (ready()) return true;
  for (const Clock::time_point end = Clock::now() + limit; Clock::now() < end;) {
    yield_cpu();
    if (ready()) return true;
  }
  return false;
}

}  // namespace ringops
