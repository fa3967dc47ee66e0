#include "collectives/faults.h"

#include <algorithm>
#include <thread>

#include "collectives/labels.h"
#include "core/interrupt.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

// How long a rank that has found a mismatch waits for latecomers, to learn who is in the majority.
constexpr auto kRollCall = 250ms;

// How long before its timeout a rank starts to ask all the others whether they are alive.
constexpr auto kInquest = 2s;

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
                       : call.preliminary            ? "the digest of a row's shape"
                                                     : "the digest of the lengths";
  return {{"collective", name_of(call)},
          {"call number", text(call.sequence)},
          {"stage", call.preliminary ? "shapes" : "data"},
          {"dtype", describe(call.dtype)},
          {ragged ? "count per row" : "count", text(call.count)},
          {detail, text(call.detail)},
          {"op", name_at(kOpNames, call.op, "custom")},
          {"algorithm", name_at(kAlgorithmNames, call.algorithm)}};
}

/// Ranks that made the same call.
struct Faction {
  Call call;
  std::vector<int> ranks;
};

/// Each rank's version of this call. The sequence is 0 for one that has not reached it.
std::vector<Call> roll_call(Network& network, const Call& mine, int peer, const Call& theirs) {
  Board& board = network.board();
  std::vector<Call> calls(board.size());
  calls[board.rank()] = mine;
  calls[peer] = theirs;
  for (const auto end = Clock::now() + kRollCall;; std::this_thread::sleep_for(1ms)) {
    bool complete = true;
    for (int rank = 0; rank < board.size(); ++rank) {
      if (calls[rank].sequence != 0) continue;
      const Call call = board.inquire(rank).call;
      if (call.sequence == mine.sequence) calls[rank] = call;
      complete &= calls[rank].sequence != 0;
    }
    if (complete || Clock::now() >= end || board.has_failed(mine.sequence)) return calls;
    board.heartbeat(peer);
    network.attend();
    check_interrupt();
  }
}

/// Largest first.
std::vector<Faction> factions_of(const std::vector<Call>& calls) {
  std::vector<Faction> factions;
  for (int rank = 0; rank < int(calls.size()); ++rank) {
    if (calls[rank].sequence == 0) continue;
    auto own = std::find_if(factions.begin(), factions.end(),
                            [&](const Faction& other) { return other.call == calls[rank]; });
    if (own == factions.end()) own = factions.insert(own, {calls[rank], {}});
    own->ranks.push_back(rank);
  }
  std::stable_sort(factions.begin(), factions.end(), [](const Faction& a, const Faction& b) {
    return a.ranks.size() > b.ranks.size();
  });
  return factions;
}

std::string describe_difference(const std::vector<Faction>& factions) {
  const std::vector<Field> fields = fields_of(factions[0].call);
  for (size_t index = 0; index < fields.size(); ++index) {
    std::string claims;
    bool differs = false;
    for (const Faction& faction : factions) {
      const std::string value = fields_of(faction.call)[index].value;
      differs |= value != fields[index].value;
      claims += text(claims.empty() ? "" : "; ", describe_ranks(faction.ranks),
                     faction.ranks.size() == 1 ? " has " : " have ", value);
    }
    if (differs) return text("ranks differ in ", fields[index].name, ": ", claims);
  }
  return text("ranks ", factions[0].ranks[0], " and ", factions.back().ranks[0],
              " differ in the count of a block");
}

}  // namespace

Fault explain_mismatch(Network& network, const Call& mine, int peer, const Call& theirs) {
  const std::vector<Faction> factions = factions_of(roll_call(network, mine, peer, theirs));
  const bool majority =
      factions.size() > 1 && 2 * int(factions[0].ranks.size()) > network.board().size();
  std::vector<int> ranks;
  for (size_t i = majority ? 1 : 0; i < factions.size(); ++i) {
    ranks.insert(ranks.end(), factions[i].ranks.begin(), factions[i].ranks.end());
  }
  std::sort(ranks.begin(), ranks.end());
  return {FaultKind::mismatch, mine.sequence, ranks,
          text(describe_difference(factions), " (call ", mine.sequence, ")")};
}

Fault explain_pair(uint64_t sequence, int rank, const Call& mine, int peer, const Call& theirs) {
  std::vector<Faction> sides{{mine, {rank}}, {theirs, {peer}}};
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
      board_(network.board()),
      call_(call),
      sequence_(sequence),
      peer_(peer),
      need_(need),
      timeout_(timeout),
      end_(Clock::now() + timeout),
      last_circle_(end_ - timeout) {}

std::optional<Fault> Watchdog::check(uint64_t pieces) {
  board_.heartbeat(peer_);
  const std::vector<int> lost = lost_ranks();
  if (board_.has_failed(sequence_)) return board_.fault();
  if (!lost.empty()) return departed(sequence_, lost, call_);

  // Ranks whose calls take different routes may never get a message from each other.
  const RankStatus status = board_.inquire(peer_);
  const Call& theirs = status.call;
  if (call_.sequence != 0 && theirs.sequence == call_.sequence && theirs != call_) {
    return explain_mismatch(network_, call_, peer_, theirs);
  }
  // A rank in a collective that this one has not begun will send nothing more.
  if (call_.sequence == 0 && need_ == Need::message && theirs.sequence >= sequence_ &&
      status.pieces == pieces) {
    return explain_pair(sequence_, board_.rank(), call_, peer_, theirs);
  }

  const auto inquest = end_ - std::min<Clock::duration>(kInquest, Clock::duration(timeout_) / 2);
  if (Clock::now() < inquest) return std::nullopt;
  std::vector<RankStatus> all;
  for (int rank = 0; rank < board_.size(); ++rank) all.push_back(board_.inquire(rank));
  if (Clock::now() < end_) return std::nullopt;
  return timed_out(sequence_, silent_ranks(all, inquest), timeout_, "in " + title_of(call_));
}

std::optional<int> Watchdog::end_of_circle() {
  // Old answers are followed too, so that all the ranks of a long chain are asked at once.
  bool recent = true;
  for (int rank = peer_, steps = 0; rank >= 0 && steps < board_.size(); ++steps) {
    const RankStatus status = board_.inquire(rank);
    recent &= status.waiting_at >= last_circle_;
    if (status.awaited == board_.rank()) {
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
  for (const Departure& departure : board_.departures()) {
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
  for (const Departure& departure : board_.departures()) excused[departure.rank] = true;
  std::vector<int> silent, elsewhere;
  for (int rank = 0; rank < board_.size(); ++rank) {
    if (rank == board_.rank() || excused[rank] || all[rank].finished >= sequence_) continue;
    if (!waiting(rank)) silent.push_back(rank);
    if (all[rank].call.sequence < sequence_) elsewhere.push_back(rank);
  }
  return !silent.empty() ? silent : !elsewhere.empty() ? elsewhere : std::vector{peer_};
}

}  // namespace ringops
