// What every wait for another rank has in common.
#pragma once

#include <chrono>

namespace ringops {

/// The longest sleep between looks at the deadline, the other ranks and the interrupt hook.
constexpr std::chrono::nanoseconds kWaitSlice = std::chrono::milliseconds(20);

/// Throws Cancelled if the hook given to set_interrupt_hook says to stop.
void check_interrupt();

/// Checks that a timeout is positive, and short enough to add to a clock.
std::chrono::milliseconds checked_timeout(std::chrono::milliseconds timeout);

}  // namespace ringops
