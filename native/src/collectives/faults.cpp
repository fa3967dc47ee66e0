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

// How long before its timeout a rank starts to ask all the others whether they are alive.
constexpr auto kFinalInquiry = 2s;

// News of a departure can overtake the link that the rank made just before it left.
constexpr auto kLinkInFlight = 300ms;

template <typename Names>
std::string name_at(const Names& names, size_t index, const char* otherwise = "unknown") {
  return index < names.size() ? names[index] : otherwise;
}

std::string name_of(const Call& call) { return name_at(kCollectiveNames, size_t(call.collective)); }

std::string title_of(const Call& call) {
  return call.sequence ? text(name_of(call), " (call ", call.sequence, ")") : name_of(call);
}

struct Field {
  const char* name;
  std::string value;
};

/// In the order in which a difference in one explains differences in the rest.
std::vector<Field> fields_of(const Call& call) {
  const Collective kind = call.collective;
  const bool ragged = kind == Collective::allgatherv || kind == Collective::alltoallv;
  const char* detail = kind == Collective::allgather ? "number of inputs"
                       : !ragged                     ? "root"
                                                     : "the digest of the outputs' shapes";
  return {{"collective", name_of(call)},
          {"call number", text(call.sequence)},
          {"stage", call.preliminary ? "shapes" : "data"},
          {"dtype", describe(call.dtype)},
          {ragged ? "count per row" : "count", text(call.count)},
          {ragged ? "a row's shape" : "shape", describe(call.shape)},
          {detail, text(call.detail)},
          {"op", name_at(kOpNames, call.op, "custom")},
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
    bool complete = true;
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

Fault explain_pair(uint64_t sequence, int rank, const Call& mine, int peer, const Call& theirs) {
  std::vector<Variant> sides{{mine, {rank}}, {theirs, {peer}}};
  if (peer < rank) std::swap(sides[0], sides[1]);
  std::vector<int> ranks{std::min(rank, peer), std::max(rank, peer)};
  if (rank == peer) ranks.pop_back();
  return {FaultKind::mismatch, sequence, ranks,
          text(describe_difference(sides), ", in ", title_of(mine))};
}

Fault departed(uint64_t sequence, const std::vector<int>& ranks, const Call& call) {
  return peers_lost(sequence, ranks,
                    "exited or closed the group without finishing " + title_of(call));
}

Watchdog::Watchdog(Network& network, const Call& call, uint64_t sequence, int peer, Need need,
                   std::chrono::milliseconds timeout)
    : network_(network),
      status_(network.status()),
      call_(call),
      sequence_(sequence),
      peer_(peer),
      need_(need),
      timeout_(timeout),
      end_(Clock::now() + timeout),
      last_circle_(end_ - timeout) {}

std::optional<Fault> Watchdog::check(uint64_t pieces) {
  status_.heartbeat(peer_);
  const std::vector<int> lost = lost_ranks();
  if (status_.has_failed(sequence_)) return status_.fault();
  if (!lost.empty()) return departed(sequence_, lost, call_);

  // Ranks whose calls take different routes may never get a message from each other.
  const RankStatus status = status_.inquire(peer_);
  const Call& theirs = status.call;
  if (call_.sequence != 0 && theirs.sequence == call_.sequence && theirs != call_) {
    return explain_mismatch(network_, call_, peer_, theirs);
  }
  // A rank in a collective that this one has not begun will send nothing more.
  if (call_.sequence == 0 && need_ == Need::message && theirs.sequence >= sequence_ &&
      status.pieces == pieces) {
    return explain_pair(sequence_, status_.rank(), call_, peer_, theirs);
  }

  const auto inquiry =
      end_ - std::min<Clock::duration>(kFinalInquiry, Clock::duration(timeout_) / 2);
  if (Clock::now() < inquiry) return std::nullopt;
  std::vector<RankStatus> all;
  for (int rank = 0; rank < status_.size(); ++rank) all.push_back(status_.inquire(rank));
  if (Clock::now() < end_) return std::nullopt;
  return timed_out(sequence_, silent_ranks(all, inquiry), timeout_, "in " + title_of(call_));
}

std::optional<int> Watchdog::end_of_circle() {
  // Old answers are followed too, so that all the ranks of a long chain are asked at once.
  bool recent = true;
  for (int rank = peer_, steps = 0; rank >= 0 && steps < status_.size(); ++steps) {
    const RankStatus status = status_.inquire(rank);
    recent &= status.waiting_at >= last_circle_;
    if (status.awaited == status_.rank()) {
      if (!recent) break;
      last_circle_ = Clock::now();
      return rank;
    }
    rank = status.awaited;
  }
  return std::nullopt;
}

std::vector<int> Watchdog::lost_ranks() {
  std::vector<int> lost;
  for (const Departure& departure : status_.departures()) {
    const bool awaited = departure.rank == peer_;
    if (departure.finished_at_most < call_.sequence || (awaited && peer_exhausted_)) {
      lost.push_back(departure.rank);
    } else if (awaited) {
      const Link* link = network_.link(peer_);
      peer_exhausted_ = link ? need_ != Need::message || link->exhausted()
                             : Clock::now() - departure.noticed > kLinkInFlight;
    }
  }
  return lost;
}

// A stalled ring has every rank waiting for its neighbour. The culprit is the one that is not even
// waiting.
std::vector<int> Watchdog::silent_ranks(const std::vector<RankStatus>& all,
                                        Clock::time_point since) const {
  const auto waiting = [&](int rank) {
    return all[rank].awaited >= 0 && all[rank].waiting_at >= since;
  };
  if (call_.collective == Collective::send) {
    int rank = peer_;
    for (size_t steps = 0; waiting(rank) && steps < all.size(); ++steps) rank = all[rank].awaited;
    return {waiting(rank) ? peer_ : rank};
  }
  std::vector<bool> excused(all.size());
  for (const Departure& departure : status_.departures()) excused[departure.rank] = true;
  std::vector<int> silent, elsewhere;
  for (int rank = 0; rank < status_.size(); ++rank) {
    if (rank == status_.rank() || excused[rank] || all[rank].finished >= sequence_) continue;
    if (!waiting(rank)) silent.push_back(rank);
    if (all[rank].call.sequence < sequence_) elsewhere.push_back(rank);
  }
  return !silent.empty() ? silent : !elsewhere.empty() ? elsewhere : std::vector{peer_};
}

}  // namespace ringops
