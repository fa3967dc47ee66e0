// What the ranks know of each other: who is in which call, who has gone, and the group's fault.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fault.h"
#include "core/system.h"
#include "transport/call.h"

namespace ringops {

/// Delivers one rank's notes to the others. It never waits, and keeps each sender's order.
class ControlChannel {
 public:
  virtual void tell(int rank, const std::string& note) = 0;

  /// Makes news reach every rank. Each one that hears it spreads it again, as relayed.
  virtual void spread(const std::string& note, bool relayed) = 0;

 protected:
  ~ControlChannel() = default;
};

/// What a rank last said of itself.
struct RankStatus {
  Call call;                       // The last collective that it began.
  uint64_t finished = 0;           // The last that it completed.
  int awaited = -1;                // The rank that it was last waiting for,
  Clock::time_point waiting_at{};  // and when.
  uint64_t sent = 0;      // Messages begun to this rank, counting all from before that collective.
  uint64_t stuck_in = 0;  // A collective that its only thread was waiting in.
};

/// A rank that has closed the group, or whose process has ended.
struct Departure {
  int rank;
  uint64_t finished_at_most;
  Clock::time_point noticed;
  bool orderly;  // It closed the group. This may become known after the departure itself.
};

/// Healthy calls cost it a few stores and no notes. Any thread may use it, but only the one that is
/// in a collective may use begin, finish and refuse.
class GroupStatus {
 public:
  GroupStatus(int rank, int size, ControlChannel& channel);

  int rank() const { return rank_; }
  int size() const { return size_; }

  void begin(const Call& call);
  void finish(uint64_t sequence) { finished_.store(sequence, std::memory_order_release); }
  uint64_t finished() const { return finished_.load(std::memory_order_acquire); }

  uint64_t begun() const { return call_[0].load(std::memory_order_acquire); }

  /// Passes over the next collective, and tells every rank why.
  void refuse(const std::string& reason, bool message);

  /// The fault of making that collective, if a rank is known to have refused it.
  std::optional<Fault> refusal_of(uint64_t sequence) const;

  /// Records that a message to `rank` has been started.
  void count_message(int rank) { ++sent_[rank]; }

  /// Records that this rank is alive, and waiting for another, or if that is itself, for any.
  void heartbeat(int awaited, uint64_t stuck_in = 0);

  /// What `rank` last said. Asks it again, unless the last question is still unanswered.
  RankStatus inquire(int rank);

  bool anyone_departed() const { return anyone_departed_; }
  bool has_departed(int rank) const;
  std::vector<Departure> departures() const;

  /// Tells every rank of a fault. Returns the group's, which is the first of the earliest call.
  Fault report(const Fault& fault);

  /// Whether a fault stops that collective. One in a later call leaves it able to finish.
  bool has_failed(uint64_t sequence) const { return failed_at_ <= sequence; }
  bool has_failed() const { return failed_at_ != std::numeric_limits<uint64_t>::max(); }
  Fault fault() const;

  /// Tells every rank that this one has closed the group.
  void leave();

  /// For the channel: a note has come, or a rank's process has ended.
  void hear(int from, std::string_view note);
  void lose(int rank);

 private:
  static constexpr size_t kCallWords = sizeof(Call) / sizeof(uint64_t);

  struct Peer {
    RankStatus status;
    bool asked = false;
  };

  Call own_call() const;
  void adopt(const Fault& fault, bool relayed);
  void note_departure(int rank, uint64_t finished_at_most, bool orderly, bool relayed);
  void note_refusal(const Fault& refusal, bool relayed);

  const int rank_;
  const int size_;
  ControlChannel& channel_;

  std::atomic<uint64_t> call_version_{0};  // Odd while call_ is being changed.
  std::atomic<uint64_t> call_[kCallWords] = {};
  std::atomic<uint64_t> finished_{0};
  std::atomic<uint64_t> failed_at_{std::numeric_limits<uint64_t>::max()};
  std::atomic<bool> anyone_departed_{false};
  std::vector<std::atomic<uint64_t>> sent_;

  // Held while notes are sent, so that a fault is passed on before the departures that it causes.
  mutable std::mutex mutex_;
  std::vector<Peer> peers_;
  std::vector<Departure> departures_;
  std::map<uint64_t, Fault> refusals_;  // The first that was heard of, for each collective.
  Fault fault_;
};

}  // namespace ringops
