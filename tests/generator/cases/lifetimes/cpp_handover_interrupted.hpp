// Ctrl-C during a hand-over to a unique_ptr destroys nothing twice.
#pragma once
#include <memory>
inline long &census() { static long n = 0; return n; }
inline long alive() { return census(); }
struct Job {
    // The memory is never reused, so a second destruction is counted instead of crashing.
    static void operator delete(void *) {}
    Job() { ++census(); }
    ~Job() { --census(); }
};
inline void submit(std::unique_ptr<Job>) {}
