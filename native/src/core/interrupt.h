// What every wait for another rank has in common.
#pragma once

#include <chrono>

namespace ringops {

/// The longest sleep between looks at the deadline, the other ranks and the interrupt hook.
constexpr std::chrono::nanoseconds kWaitSlice = std::chrono::milliseconds(20);

/// Throws Cancelled if the hook given to set_interrupt_hook says to stop.
void check_interrupt();

/// Whether the hook given to set_thread_count_hook counts one. Throws Cancelled if it says to stop.
bool is_only_thread();

/// Called first by a thread of the library's own, which then gets no signals and calls no hooks.
void become_background_thread();

/// Checks that a timeout is positive, and short enough to add to a clock.
std::chrono::milliseconds checked_timeout(std::chrono::milliseconds timeout);

}  // namespace ringops
