#include "collectives/watchdog.h"

#include <algorithm>

#include "collectives/faults.h"
#include "core/interrupt.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

// How long before its timeout a rank starts to ask all the others whether they are alive.
constexpr auto kFinalInquiry = 2s;

// News of a departure can overtake the link that the rank made just before it left.
constexpr auto kLinkInFlight = 300ms;

}  // namespace

std::chrono::nanoseconds slice_of(std::chrono::milliseconds timeout) {
  return std::min(kWaitSlice, Clock::duration(timeout) / 8);
}

std::vector<int> CircleFinder::last_ranks(GroupStatus& status, const std::vector<int>& candidates) {
  // Old answers are followed too, so that all the ranks of a long chain are asked at once.
  bool recent = true;
  for (int rank = peer_, steps = 0; rank >= 0 && steps < status.size(); ++steps) {
    const RankStatus answer = status.inquire(rank);
    recent &= answer.waiting_at >= since_;
    const bool awaits_any = answer.awaited == rank;
    if (awaits_any || answer.awaited == status.rank()) {
      if (!recent) break;
      since_ = Clock::now();
      return awaits_any ? candidates : std::vector{rank};
    }
    rank = answer.awaited;
  }
  return {};
}

FinalInquiry::FinalInquiry(std::chrono::milliseconds timeout)
    : timeout(timeout),
      end(Clock::now() + timeout),
      start_(end - std::min<Clock::duration>(kFinalInquiry, Clock::duration(timeout) / 2)) {}

std::optional<std::vector<RankStatus>> FinalInquiry::answers(GroupStatus& status) const {
  if (Clock::now() < start_) return std::nullopt;
  std::vector<RankStatus> all;
  for (int rank = 0; rank < status.size(); ++rank) all.push_back(status.inquire(rank));
  if (Clock::now() < end) return std::nullopt;
  return all;
}

bool FinalInquiry::shows_waiting(const RankStatus& answer) const {
  return answer.awaited >= 0 && answer.waiting_at >= start_;
}

std::optional<Fault> Watchdog::check() {
  const uint64_t sequence = call_.sequence;
  status_.heartbeat(peer_, is_only_thread() ? sequence : 0);
  const std::vector<int> lost = lost_ranks();
  if (status_.has_failed(sequence)) return status_.fault();
  if (const std::optional<Fault> refusal = status_.refusal_of(sequence)) return refusal;
  if (!lost.empty()) return departed(lost, call_);

  // Ranks whose calls take different routes may never get a message from each other.
  const Call theirs = status_.inquire(peer_).call;
  if (theirs.sequence == sequence && theirs != call_) {
    return explain_mismatch(network_, call_, peer_, theirs);
  }
  const auto all = inquiry_.answers(status_);
  if (!all) return std::nullopt;
  return timed_out(sequence, silent_ranks(*all), inquiry_.timeout, "in " + title_of(call_));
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
std::vector<int> Watchdog::silent_ranks(const std::vector<RankStatus>& all) const {
  std::vector<bool> excused(all.size());
  for (const Departure& departure : status_.departures()) excused[departure.rank] = true;
  std::vector<int> silent, elsewhere;
  for (int rank = 0; rank < status_.size(); ++rank) {
    if (rank == status_.rank() || excused[rank] || all[rank].finished >= call_.sequence) continue;
    if (!inquiry_.shows_waiting(all[rank])) silent.push_back(rank);
    if (all[rank].call.sequence < call_.sequence) elsewhere.push_back(rank);
  }
  return !silent.empty() ? silent : !elsewhere.empty() ? elsewhere : std::vector{peer_};
}

std::optional<Fault> MessageWatchdog::check(GroupStatus* status) const {
  const auto blame = [&](const std::vector<int>& ranks) {
    return timed_out(0, ranks, inquiry_.timeout, "in " + title_of(kMessageCall));
  };
  if (!status) return Clock::now() < inquiry_.end ? std::nullopt : std::optional(blame({peer}));
  const auto answers = inquiry_.answers(*status);
  if (!answers) return std::nullopt;
  const std::vector<RankStatus>& all = *answers;
  // The culprit is at the end of the chain of waits. If that is a wait for any rank, it is each one
  // that is not itself waiting.
  int rank = peer;
  for (size_t steps = 0; inquiry_.shows_waiting(all[rank]) && steps < all.size(); ++steps) {
    rank = all[rank].awaited;
  }
  if (!inquiry_.shows_waiting(all[rank])) return blame({rank});
  std::vector<int> silent;
  for (int other = 0; other < status->size() && all[rank].awaited == rank; ++other) {
    if (!inquiry_.shows_waiting(all[other]) && !status->has_departed(other))
      silent.push_back(other);
  }
  return blame(silent.empty() ? std::vector{peer} : silent);
}

}  // namespace ringops
