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

}  // namespace ringops
