// Why a group stopped working, and the exception that says so.
#pragma once

#include <chrono>
#include <cstdint>

#include "core/text.h"
#include "ringops/errors.h"

namespace ringops {

enum class FaultKind : uint8_t { mismatch, peer_lost, timeout };

struct Fault {
  FaultKind kind = FaultKind::peer_lost;
  uint64_t sequence = 0;  // The first collective that cannot complete.
  std::vector<int> ranks;
  std::string message;
};

[[noreturn]] inline void throw_fault(const Fault& fault) {
  if (fault.kind == FaultKind::mismatch) throw MismatchError(fault.message, fault.ranks);
  if (fault.kind == FaultKind::timeout) throw CollectiveTimeout(fault.message, fault.ranks);
  throw PeerLostError(fault.message, fault.ranks);
}

inline Fault peers_lost(uint64_t sequence, const std::vector<int>& ranks, const std::string& how) {
  return {FaultKind::peer_lost, sequence, ranks, text(describe_ranks(ranks), " ", how)};
}

inline Fault timed_out(uint64_t sequence, const std::vector<int>& ranks,
                       std::chrono::milliseconds timeout, const std::string& purpose) {
  return {FaultKind::timeout, sequence, ranks,
          text("the timeout passed: waited ", timeout.count() / 1e3, " s for ",
               describe_ranks(ranks), " ", purpose)};
}

}  // namespace ringops
