// Process-wide settings.
#pragma once

#include <string>
#include <vector>

namespace ringops {

/// The most threads that an op may be given.
constexpr int kMaxThreads = 1024;

/// Sets how many threads an op may use, the calling one included. Results do not depend on it.
void set_num_threads(int count);

/// How many threads an op may use: RINGOPS_NUM_THREADS, else OMP_NUM_THREADS, else the CPUs that
/// this process may run on, until set_num_threads is called.
int get_num_threads();

/// The instruction set of the kernels in use: RINGOPS_ISA, else the best that this CPU has.
std::string active_isa();

/// The instruction sets that this CPU can run, best first.
std::vector<std::string> available_isas();

/// Sets a function that a waiting collective calls at least every 20 ms. When it returns false,
/// the call throws Cancelled and the other ranks get PeerLostError. Null removes it.
void set_interrupt_hook(bool (*keep_waiting)());

/// Sets a function that counts the threads which could make a call, or gives 0 to end the wait. If
/// both ranks have one, a receive from a rank that is in a collective throws MismatchError at once.
/// Otherwise another thread might still resolve the wait, so it lasts until the timeout.
void set_thread_count_hook(int (*count_threads)());

}  // namespace ringops
