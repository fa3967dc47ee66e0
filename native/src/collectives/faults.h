// Working out why a call cannot go on, and whose fault that is.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "core/system.h"
#include "ringops/transport.h"

namespace ringops {

/// Describes a disagreement, given that `peer` made the call `theirs`. The ranks at fault are those
/// outside the majority, or all of them if there is none.
Fault explain_mismatch(Transport& transport, const Call& mine, int peer, const Call& theirs);

/// Watches the group during one wait for `peer`.
class Watchdog {
 public:
  Watchdog(Transport& transport, const Call& call, int peer, std::chrono::milliseconds timeout);

  /// Shows the others that this rank is alive, and returns a fault if the wait is hopeless.
  std::optional<Fault> check();

 private:
  Fault blame_for_timeout(const std::vector<RankStatus>& board) const;

  Transport& transport_;
  const Call& call_;
  const int peer_;
  const std::chrono::milliseconds timeout_;
  const Clock::time_point start_;
  std::vector<RankStatus> halfway_;
};

}  // namespace ringops
