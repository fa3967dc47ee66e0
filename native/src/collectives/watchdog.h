// Watching the group during one wait.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "network/network.h"

namespace ringops {

/// The time between a waiting rank's checks. A short timeout shortens it, so that the rank has
/// several heartbeats in each half.
std::chrono::nanoseconds slice_of(std::chrono::milliseconds timeout);

/// Finds ranks that wait for each other in a circle, from this one by way of `peer`.
class CircleFinder {
 public:
  explicit CircleFinder(int peer) : peer_(peer) {}

  /// Those of `candidates` that may close such a circle. Each rank in it must have been waiting
  /// since this one began to, and since the last circle was found.
  std::vector<int> last_ranks(GroupStatus& status, const std::vector<int>& candidates);

 private:
  const int peer_;
  Clock::time_point since_ = Clock::now();
};

/// The end of a wait, shortly before which every rank is asked what it is doing.
class FinalInquiry {
 public:
  explicit FinalInquiry(std::chrono::milliseconds timeout);

  /// Their answers once the time is up, and until then nothing.
  std::optional<std::vector<RankStatus>> answers(GroupStatus& status) const;
  bool shows_waiting(const RankStatus& answer) const;

  const std::chrono::milliseconds timeout;
  const Clock::time_point end;

 private:
  const Clock::time_point start_;
};

/// For a collective's wait for `peer`.
class Watchdog {
 public:
  Watchdog(Network& network, const Call& call, int peer, Need need,
           std::chrono::milliseconds timeout)
      : circles(peer),
        network_(network),
        status_(network.status()),
        call_(call),
        peer_(peer),
        need_(need),
        inquiry_(timeout) {}

  /// Shows the others that this rank is alive, and returns a fault if the wait is hopeless. The
  /// caller tries the link again between checks.
  std::optional<Fault> check();

  CircleFinder circles;

 private:
  std::vector<int> lost_ranks();
  std::vector<int> silent_ranks(const std::vector<RankStatus>& all) const;

  Network& network_;
  GroupStatus& status_;
  const Call& call_;
  const int peer_;
  const Need need_;
  const FinalInquiry inquiry_;
  bool peer_exhausted_ = false;
};

/// For a message that has not moved since it had made `moves`. `peer` is this rank if any will do.
class MessageWatchdog {
 public:
  MessageWatchdog(int peer, uint64_t moves, std::chrono::milliseconds timeout)
      : peer(peer), moves(moves), circles(peer), inquiry_(timeout) {}

  /// A fault once the time is up. `status` is null in a group of one.
  std::optional<Fault> check(GroupStatus* status) const;

  const int peer;
  const uint64_t moves;
  CircleFinder circles;

 private:
  const FinalInquiry inquiry_;
};

}  // namespace ringops
