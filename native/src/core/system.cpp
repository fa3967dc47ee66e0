#include "core/system.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace ringops {

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

void throw_errno(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action);
}

void futex_wait(std::atomic<uint32_t>& word, uint32_t expected, std::chrono::nanoseconds limit) {
  const timespec timeout{limit.count() / 1'000'000'000, limit.count() % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, &timeout, nullptr, 0);
}

void futex_wake(std::atomic<uint32_t>& word, int waiters) {
  syscall(SYS_futex, &word, FUTEX_WAKE, waiters, nullptr, nullptr, 0);
}

std::string setting(const char* name) {
  constexpr char kWrapping[] = " \t\r\n\"'";
  const char* const found = std::getenv(name);
  std::string value = found ? found : "";
  value.erase(value.find_last_not_of(kWrapping) + 1);
  return value.erase(0, value.find_first_not_of(kWrapping));
}

int allowed_cpus() {
  cpu_set_t cpus[8];  // The kernel refuses a mask that is smaller than its own.
  if (sched_getaffinity(0, sizeof cpus, cpus) != 0) throw_errno("read the CPU affinity");
  return CPU_COUNT_S(sizeof cpus, cpus);
}

uint64_t fork_count() {
  static uint64_t count = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

void yield_cpu() { sched_yield(); }

}  // namespace ringops
