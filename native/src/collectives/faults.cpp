#include "collectives/faults.h"

#include <algorithm>
#include <thread>

#include "collectives/labels.h"
#include "core/interrupt.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

// How long a rank that has found a mismatch waits for latecomers, to learn who is in the majority.
constexpr auto kLatecomerWait = 250ms;

template <typename Names>
std::string name_at(const Names& names, size_t index) {
  return index < names.size() ? names[index] : "unknown";
}

std::string name_of(const Call& call) { return name_at(kCollectiveNames, size_t(call.collective)); }

struct Field {
  const char* name;
  std::string value;
};

/// In the order in which a difference in one explains differences in the rest.
std::vector<Field> fields_of(const Call& call) {
  const Collective kind = call.collective;
  const bool ragged = kind == Collective::allgatherv || kind == Collective::alltoallv ||
                      kind == Collective::gatherv;
  const char* detail = kind == Collective::allgather    ? "number of inputs"
                       : kind != Collective::allgatherv ? "root"
                                                        : "the digest of the outputs' shapes";
  return {{"collective", name_of(call)},
          {"call number", text(call.sequence)},
          {"stage", call.preliminary ? "shapes" : "data"},
          {"dtype", describe(call.dtype)},
          {ragged ? "count per row" : "count", text(call.count)},
          {ragged ? "a row's shape" : "shape", describe(call.shape)},
          {detail, text(call.detail)},
          {"op", name_at(kOpNames, call.op)},
          {"algorithm", name_at(kAlgorithmNames, call.algorithm)}};
}

/// Ranks that made the same call.
struct Variant {
  Call call;
  std::vector<int> ranks;
};

/// Each rank's version of this call. The sequence is 0 for one that has not reached it.
std::vector<Call> calls_of_all(Network& network, const Call& mine, int peer, const Call& theirs) {
  GroupStatus& status = network.status();
  std::vector<Call> calls(status.size());
  calls[status.rank()] = mine;
  calls[peer] = theirs;
  for (const auto end = Clock::now() + kLatecomerWait;; std::this_thread::sleep_for(1ms)) {
    // Ranks get out of step, or skip a call, only by refusing it. The reason is on its way.
    bool complete = theirs.sequence == mine.sequence && theirs.collective != Collective::refused;
    if (status.refusal_of(mine.sequence)) return calls;
    for (int rank = 0; rank < status.size(); ++rank) {
      if (calls[rank].sequence != 0) continue;
      const Call call = status.inquire(rank).call;
      if (call.sequence == mine.sequence) calls[rank] = call;
      complete &= calls[rank].sequence != 0;
    }
    if (complete || Clock::now() >= end || status.has_failed(mine.sequence)) return calls;
    status.heartbeat(peer);
    network.attend();
    check_interrupt();
  }
}

/// Largest first.
std::vector<Variant> variants_of(const std::vector<Call>& calls) {
  std::vector<Variant> variants;
  for (int rank = 0; rank < int(calls.size()); ++rank) {
    if (calls[rank].sequence == 0) continue;
    auto own = std::find_if(variants.begin(), variants.end(),
                            [&](const Variant& other) { return other.call == calls[rank]; });
    if (own == variants.end()) own = variants.insert(own, {calls[rank], {}});
    own->ranks.push_back(rank);
  }
  std::stable_sort(variants.begin(), variants.end(), [](const Variant& a, const Variant& b) {
    return a.ranks.size() > b.ranks.size();
  });
  return variants;
}

std::string describe_difference(const std::vector<Variant>& variants) {
  const std::vector<Field> fields = fields_of(variants[0].call);
  for (size_t index = 0; index < fields.size(); ++index) {
    std::string claims;
    bool differs = false;
    for (const Variant& variant : variants) {
      const std::string value = fields_of(variant.call)[index].value;
      differs |= value != fields[index].value;
      claims += text(claims.empty() ? "" : "; ", describe_ranks(variant.ranks),
                     variant.ranks.size() == 1 ? " has " : " have ", value);
    }
    if (differs) return text("ranks differ in ", fields[index].name, ": ", claims);
  }
  return text("ranks ", variants[0].ranks[0], " and ", variants.back().ranks[0],
              " differ in the count of a block");
}

}  // namespace

Fault explain_mismatch(Network& network, const Call& mine, int peer, const Call& theirs) {
  const std::vector<Variant> variants = variants_of(calls_of_all(network, mine, peer, theirs));
  if (const std::optional<Fault> refusal = network.status().refusal_of(mine.sequence))
    return *refusal;
  const bool majority =
      variants.size() > 1 && 2 * int(variants[0].ranks.size()) > network.status().size();
  std::vector<int> ranks;
  for (size_t i = majority ? 1 : 0; i < variants.size(); ++i) {
    ranks.insert(ranks.end(), variants[i].ranks.begin(), variants[i].ranks.end());
  }
  std::sort(ranks.begin(), ranks.end());
  return {FaultKind::mismatch, mine.sequence, ranks,
          text(describe_difference(variants), " (call ", mine.sequence, ")")};
}

Fault explain_pair(int rank, const Call& mine, int peer, const Call& theirs) {
  std::vector<Variant> sides{{mine, {rank}}, {theirs, {peer}}};
  if (peer < rank) std::swap(sides[0], sides[1]);
  std::vector<int> ranks{std::min(rank, peer), std::max(rank, peer)};
  if (rank == peer) ranks.pop_back();
  return {FaultKind::mismatch, 0, ranks, text(describe_difference(sides), ", in ", title_of(mine))};
}

Fault departed(const std::vector<int>& ranks, const Call& call) {
  return peers_lost(call.sequence, ranks,
                    "exited or closed the group without finishing " + title_of(call));
}

std::string title_of(const Call& call) {
  return call.sequence ? text(name_of(call), " (call ", call.sequence, ")") : name_of(call);
}

Fault report_message_fault(Network& network, Fault fault) {
  fault.sequence = network.status().begun() + 1;
  return network.status().report(fault);
}

std::optional<Fault> find_sender_elsewhere(GroupStatus& status, int peer, uint64_t arrived,
                                           bool only_thread) {
  const RankStatus theirs = status.inquire(peer);
  const uint64_t next = status.begun() + 1;
  if (theirs.call.sequence < next || theirs.sent != arrived) return std::nullopt;
  const bool refused = theirs.call.collective == Collective::refused;
  // The message that it refused to send is presumably the one being waited for.
  if (refused && (only_thread || theirs.call.detail)) return status.refusal_of(next);
  if (!only_thread || theirs.stuck_in != theirs.call.sequence) return std::nullopt;
  return status.refusal_of(next).value_or(
      explain_pair(status.rank(), kMessageCall, peer, theirs.call));
}

}  // namespace ringops
