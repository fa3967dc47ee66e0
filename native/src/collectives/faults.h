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
Fault explain_pair(int rank, const Call& mine, int peer, const Call& theirs);

Fault departed(const std::vector<int>& ranks, const Call& call);

/// "allreduce (call 3)".
std::string title_of(const Call& call);

/// Stands for any send or receive.
constexpr Call kMessageCall{0, 0, {}, 0, Collective::send};

/// Makes a message's fault the group's, from the next collective on, and returns the group's.
Fault report_message_fault(Network& network, Fault fault);

/// A fault if `peer`, of whose messages `arrived` have, can send no more until this rank makes a
/// collective call. `only_thread` says that the thread which is waiting for it is the only one.
std::optional<Fault> find_sender_elsewhere(GroupStatus& status, int peer, uint64_t arrived,
                                           bool only_thread);

}  // namespace ringops
