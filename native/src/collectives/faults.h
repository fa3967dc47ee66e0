// Working out why a call cannot go on, and whose fault that is.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "network/network.h"

namespace ringops {

/// Describes a disagreement in a collective, given that `peer` made the call `theirs`. The ranks at
/// fault are those outside the majority, or all of them if there is none.
Fault explain_mismatch(Network& network, const Call& mine, int peer, const Call& theirs);

/// Describes a disagreement that concerns two ranks only.
Fault explain_pair(uint64_t sequence, int rank, const Call& mine, int peer, const Call& theirs);

Fault departed(uint64_t sequence, const std::vector<int>& ranks, const Call& call);

/// Watches the group during one wait for `peer`.
class Watchdog {
 public:
  Watchdog(Network& network, const Call& call, uint64_t sequence, int peer, Need need,
           std::chrono::milliseconds timeout);

  /// Shows the others that this rank is alive, and returns a fault if the wait is hopeless. The
  /// caller tries the link again between checks. `pieces` of the peer's sends have arrived.
  std::optional<Fault> check(uint64_t pieces);

  /// If the peer waits, through any others, for this rank: the last of them. Each must have been
  /// waiting since this one began to, and since the last circle was found.
  std::optional<int> end_of_circle();

 private:
  std::vector<int> lost_ranks();
  std::vector<int> silent_ranks(const std::vector<RankStatus>& all, Clock::time_point since) const;

  Network& network_;
  GroupStatus& status_;
  const Call& call_;
  const uint64_t sequence_;
  const int peer_;
  const Need need_;
  const std::chrono::milliseconds timeout_;
  const Clock::time_point end_;
  Clock::time_point last_circle_;
  bool peer_exhausted_ = false;
};

}  // namespace ringops
