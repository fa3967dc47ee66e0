// Chooses how a rank writes into memory that another will read.
//
// An ordinary store must first take its line back from the reader's cache. Between cores that share
// no cache, as on two dies or sockets, that was five times slower than streaming through main
// memory; between cores that share one it was twice as fast. The scheduler, or a hypervisor, may
// move a rank at any time, so both ways are timed now and then.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "core/system.h"
#include "cpu/elementwise.h"

namespace ringops {

class StoreChooser {
 public:
  bool streams() const { return streams_; }

  void copy(char* to, const char* from, size_t bytes) {
    const unsigned turn = turns_++ % kPeriod;
    if (turn > 1) return store(to, from, bytes, streams_);

    const bool streaming = turn == 1;
    const Clock::time_point start = Clock::now();
    store(to, from, bytes, streaming);
    std::array<float, 2>& latest = costs_[streaming];
    latest = {latest[1], float((Clock::now() - start).count()) / bytes};
    // The reader of streamed data pays about as much again.
    if (streaming) streams_ = cost(false) > 2 * cost(true);
  }

 private:
  static constexpr unsigned kPeriod = 64;

  static void claim(const char* line) {
#if defined(__x86_64__)
    asm("prefetchw %0" : : "m"(*line));  // The builtin gives this only under a compiler flag.
#else
    __builtin_prefetch(line, 1);
#endif
  }

  // Taking lines back ahead of their stores overlaps the waits. None past the end is taken, since
  // the reader may be watching it.
  static void store(char* to, const char* from, size_t bytes, bool streaming) {
    if (streaming) return cpu::copy_bytes(to, from, bytes, true);
    constexpr size_t kLine = 64, kAhead = 4 << 10;
    size_t at = 0;
    for (size_t line = 0; line < std::min(kAhead, bytes); line += kLine) claim(to + line);
    for (; at + kAhead + kLine <= bytes; at += kLine) {
      claim(to + at + kAhead);
      std::memcpy(to + at, from + at, kLine);
    }
    std::memcpy(to + at, from + at, bytes - at);
  }

  // An interrupt spoils one timing, but seldom two.
  float cost(bool streaming) const { return std::min(costs_[streaming][0], costs_[streaming][1]); }

  std::array<float, 2> costs_[2] = {};
  unsigned turns_ = 0;
  bool streams_ = false;
};

}  // namespace ringops
