// Large allgathers in which each rank has the kernel copy the others' blocks straight out of their
// memory, with process_vm_readv. The ring copies twice: into shared memory, and out again.
//
// One copy is not always quicker. Between cores that share no cache, reading a block that its owner
// had just written took five times as long as the ring, while for an unchanged one it took half as
// long. So a group times both ways now and then, for each power of two of the size.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>

#include "collectives/function_ref.h"
#include "collectives/span.h"

namespace ringops {

class Exchange;

/// Each choice follows from the calls so far and from what all ranks were told, so they agree.
class SingleCopyChooser {
 public:
  /// As gather_blocks, for a group on one host. `ring` does the same by the ring.
  void gather(Exchange& exchange, const Span& mine, FunctionRef<Span(int)> blocks, size_t longest,
              FunctionRef<void()> ring);

 private:
  /// A *period* of calls take the chosen way, and then kTrials take the other.
  struct Choice {
    void restart(bool single_copy);

    bool copies_once = false;
    unsigned period = 4;
    unsigned turn = 0;
    std::array<float, 2> costs{kUntimed, kUntimed};  // By the ring and by one copy, for each byte.
  };

  static constexpr float kUntimed = std::numeric_limits<float>::infinity();

  std::array<Choice, 64> choices_;
  bool forbidden_ = false;
  std::atomic<uint64_t> lease_{0};
};

}  // namespace ringops
