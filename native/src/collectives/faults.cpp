#include "collectives/faults.h"

#include <algorithm>
#include <thread>

#include "collectives/call.h"
#include "core/dtypes.h"
#include "core/fault.h"
#include "core/interrupt.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

// How long a rank that has found a mismatch waits for latecomers, to learn who is in the majority.
constexpr auto kRollCall = 250ms;

std::vector<RankStatus> read_board(Transport& transport) {
  std::vector<RankStatus> board;
  for (int rank = 0; rank < transport.size(); ++rank) board.push_back(transport.status(rank));
  return board;
}

template <typename Names>
std::string name_at(const Names& names, size_t index, const char* otherwise = "unknown") {
  return index < names.size() ? names[index] : otherwise;
}

std::string title_of(const Call& call) {
  return text(name_at(kCollectiveNames, call.collective), " (call ", call.sequence, ")");
}

struct Field {
  const char* name;
  std::string (*value)(const Call&);
};

// In the order in which a difference in one explains differences in the rest.
constexpr Field kFields[] = {
    {"call number", [](const Call& call) { return text(call.sequence); }},
    {"collective", [](const Call& call) { return name_at(kCollectiveNames, call.collective); }},
    {"dtype", [](const Call& call) { return describe(decode(call.dtype)); }},
    {"number of inputs", [](const Call& call) { return text(call.inputs); }},
    {"count", [](const Call& call) { return text(call.count); }},
    {"op", [](const Call& call) { return name_at(kOpNames, call.op, "custom"); }},
    {"algorithm", [](const Call& call) { return name_at(kAlgorithmNames, call.algorithm); }},
};

/// Ranks that made the same call.
struct Faction {
  Call call;
  std::vector<int> ranks;
};

/// Each rank's version of this call. The sequence is 0 for one that has not reached it.
std::vector<Call> roll_call(Transport& transport, const Call& mine, int peer, const Call& theirs) {
  std::vector<Call> calls(transport.size());
  calls[transport.rank()] = mine;
  calls[peer] = theirs;
  for (const auto end = Clock::now() + kRollCall;; std::this_thread::sleep_for(1ms)) {
    bool complete = true;
    for (int rank = 0; rank < transport.size(); ++rank) {
      if (calls[rank].sequence != 0) continue;
      const RankStatus status = transport.status(rank);
      if (status.call.sequence == mine.sequence) calls[rank] = status.call;
      complete &= calls[rank].sequence != 0 || status.gone;
    }
    if (complete || Clock::now() >= end || transport.fault()) return calls;
    transport.heartbeat();
    check_interrupt();
  }
}

/// Largest first.
std::vector<Faction> factions_of(const std::vector<Call>& calls) {
  std::vector<Faction> factions;
  for (int rank = 0; rank < int(calls.size()); ++rank) {
    if (calls[rank].sequence == 0) continue;
    auto own = std::find_if(factions.begin(), factions.end(), [&](const Faction& other) {
      return same_call(other.call, calls[rank]);
    });
    if (own == factions.end()) own = factions.insert(own, {calls[rank], {}});
    own->ranks.push_back(rank);
  }
  std::stable_sort(factions.begin(), factions.end(), [](const Faction& a, const Faction& b) {
    return a.ranks.size() > b.ranks.size();
  });
  return factions;
}

std::string describe_difference(const std::vector<Faction>& factions) {
  for (const Field& field : kFields) {
    std::vector<std::string> claims;
    bool differs = false;
    for (const Faction& faction : factions) {
      const std::string value = field.value(faction.call);
      differs |= value != field.value(factions[0].call);
      const char* verb = faction.ranks.size() == 1 ? " has " : " have ";
      claims.push_back(describe_ranks(faction.ranks) + verb + value);
    }
    if (!differs) continue;
    std::string message = text("ranks differ in ", field.name, ": ", claims[0]);
    for (size_t i = 1; i < claims.size(); ++i) message += "; " + claims[i];
    return message;
  }
  return "ranks differ in the length of a message";
}

}  // namespace

Fault explain_mismatch(Transport& transport, const Call& mine, int peer, const Call& theirs) {
  const std::vector<Faction> factions = factions_of(roll_call(transport, mine, peer, theirs));
  const bool majority = factions.size() > 1 && 2 * int(factions[0].ranks.size()) > transport.size();
  std::vector<int> ranks;
  for (size_t i = majority ? 1 : 0; i < factions.size(); ++i) {
    ranks.insert(ranks.end(), factions[i].ranks.begin(), factions[i].ranks.end());
  }
  std::sort(ranks.begin(), ranks.end());
  return {FaultKind::mismatch, mine.sequence, ranks,
          text(describe_difference(factions), " (call ", mine.sequence, ")")};
}

Watchdog::Watchdog(Transport& transport, const Call& call, int peer,
                   std::chrono::milliseconds timeout)
    : transport_(transport), call_(call), peer_(peer), timeout_(timeout), start_(Clock::now()) {}

std::optional<Fault> Watchdog::check() {
  transport_.heartbeat();
  const std::vector<RankStatus> board = read_board(transport_);
  // A fault in a later call leaves this one able to finish.
  if (auto known = transport_.fault(); known && known->sequence <= call_.sequence) return known;

  std::vector<int> lost;
  for (int rank = 0; rank < transport_.size(); ++rank) {
    const RankStatus& status = board[rank];
    if (status.call.sequence == call_.sequence && !same_call(status.call, call_)) {
      return explain_mismatch(transport_, call_, rank, status.call);
    }
    if (status.gone && status.finished < call_.sequence) lost.push_back(rank);
  }
  if (!lost.empty()) {
    return peers_lost(call_.sequence, lost,
                      "exited or closed the group without finishing " + title_of(call_));
  }

  const auto waited = Clock::now() - start_;
  if (halfway_.empty()) {
    if (2 * waited >= timeout_) halfway_ = board;
  } else if (waited >= timeout_) {
    return blame_for_timeout(board);
  }
  return std::nullopt;
}

// A stalled ring has every rank waiting for its neighbour. The culprit is the one that is not even
// waiting: it has had no heartbeat in the second half of the timeout.
Fault Watchdog::blame_for_timeout(const std::vector<RankStatus>& board) const {
  std::vector<int> silent;
  for (int rank = 0; rank < transport_.size(); ++rank) {
    const RankStatus &now = board[rank], &before = halfway_[rank];
    const bool active = now.heartbeats != before.heartbeats || now.finished >= call_.sequence ||
                        now.call.sequence > before.call.sequence;
    if (!active) silent.push_back(rank);
  }
  if (silent.empty()) silent.push_back(peer_);
  return timed_out(call_.sequence, silent, timeout_, "in " + title_of(call_));
}

}  // namespace ringops
