// The middle stage of a wait: between polling in place and sleeping, a thread offers its CPU.
#pragma once

#include <algorithm>

#include "core/system.h"

namespace ringops {

class Yielder {
 public:
  /// How often to poll in place first. With more ranks than CPUs, the rank being waited for may
  /// need this one. Otherwise either number of polls takes a few microseconds.
  int polls(bool cheap) const { return crowded_ ? 0 : cheap ? 200 : 24; }

  /// Calls `ready` between yields until it is true, or sleeping would be better.
  template <typename Ready>
  bool until(Ready ready) {
    Clock::time_point now = Clock::now();
    for (const auto end = now + kYielding; now < end && now >= yield_from_; now = Clock::now()) {
      yield_cpu();
      const Clock::duration away = Clock::now() - now;
      crowded_ = away > kLoneYield && away < kLostYield;
      if (away >= kLostYield) {
        const bool again = now - yield_from_ < 2 * kLostYield;
        rest_ = again ? std::min(4 * rest_, kLongestRest) : kLostYield;
        yield_from_ = now + away + rest_;
      }
      if (ready()) return true;
    }
    return false;
  }

 private:
  // Several times what it costs to sleep and be woken.
  static constexpr std::chrono::microseconds kYielding{300};

  // A yield that takes longer than this has let another thread run.
  static constexpr std::chrono::microseconds kLoneYield{3};

  // One that takes this long has gone to a thread that keeps the CPU for its whole time slice. A
  // sleeper is let in ahead of such a thread and a yielder is not, so yielding is then left off,
  // for longer each time that it happens again at once.
  static constexpr Clock::duration kLostYield = std::chrono::milliseconds(1);
  static constexpr Clock::duration kLongestRest = std::chrono::milliseconds(200);

  bool crowded_ = false;            // Another thread took the CPU when this one last offered it.
  Clock::duration rest_{};          // How long it last went without offering the CPU,
  Clock::time_point yield_from_{};  // and until when.
};

/// This thread's.
inline Yielder& yielder() {
  thread_local Yielder own;
  return own;
}

}  // namespace ringops
