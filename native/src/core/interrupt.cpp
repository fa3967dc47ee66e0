#include "core/interrupt.h"

#include <atomic>
#include <csignal>

#include "core/text.h"
#include "ringops/errors.h"
#include "ringops/runtime.h"

namespace ringops {
namespace {

constexpr std::chrono::hours kLongestTimeout{24 * 365};
constexpr char kInterrupted[] = "interrupted while waiting for other ranks";

std::atomic<bool (*)()> hook{nullptr};
std::atomic<int (*)()> thread_count_hook{nullptr};
thread_local bool in_background = false;

}  // namespace

void set_interrupt_hook(bool (*keep_waiting)()) { hook = keep_waiting; }

void set_thread_count_hook(int (*count_threads)()) { thread_count_hook = count_threads; }

bool is_only_thread() {
  const auto count_threads = thread_count_hook.load();
  if (!count_threads || in_background) return false;
  const int count = count_threads();
  if (count == 0) throw Cancelled(kInterrupted);
  return count == 1;
}

void become_background_thread() {
  in_background = true;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

void check_interrupt() {
  if (in_background) return;
  const auto keep_waiting = hook.load();
  if (keep_waiting && !keep_waiting()) throw Cancelled(kInterrupted);
}

std::chrono::milliseconds checked_timeout(std::chrono::milliseconds timeout) {
  if (timeout.count() < 1 || timeout > kLongestTimeout) {
    reject("timeout is ", timeout.count() / 1e3, " s; expected from a millisecond to a year");
  }
  return timeout;
}

}  // namespace ringops
