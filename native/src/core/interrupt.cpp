#include "core/interrupt.h"

#include <atomic>

#include "core/text.h"
#include "ringops/errors.h"
#include "ringops/runtime.h"

namespace ringops {
namespace {

constexpr std::chrono::hours kLongestTimeout{24 * 365};

std::atomic<bool (*)()> hook{nullptr};

}  // namespace

void set_interrupt_hook(bool (*keep_waiting)()) { hook = keep_waiting; }

void check_interrupt() {
  const auto keep_waiting = hook.load();
  if (keep_waiting && !keep_waiting()) throw Cancelled("interrupted while waiting for other ranks");
}

std::chrono::milliseconds checked_timeout(std::chrono::milliseconds timeout) {
  if (timeout.count() < 1 || timeout > kLongestTimeout) {
    reject("timeout is ", timeout.count() / 1e3, " s; expected from a millisecond to a year");
  }
  return timeout;
}

}  // namespace ringops
