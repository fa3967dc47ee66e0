// What the ranks know of each other: who is in which call, who has gone, and the group's fault.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fault.h"
#include "core/system.h"
#include "transport/call.h"

namespace ringops {

/// Delivers one board's notes to the others. It never waits, and keeps each sender's order.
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
  uint64_t pieces = 0;  // Of sends to this rank, counting all from before that collective.
};

/// A rank that has closed the group, or whose process has ended.
struct Departure {
  int rank;
  uint64_t finished_at_most;
  Clock::time_point noticed;
};

/// Healthy calls cost it a few stores and no notes. Any thread may use it, but only the one that is
/// in a call may use begin, finish, count_piece and heartbeat.
class GroupStatus {
 public:
  GroupStatus(int rank, int size, ControlChannel& channel);

  int rank() const { return rank_; }
  int size() const { return size_; }

  void begin(const Call& call);
  void finish(uint64_t sequence) { finished_.store(sequence, std::memory_order_release); }
  uint64_t finished() const { return finished_.load(std::memory_order_acquire); }

  /// Records that a piece of a send has gone to `rank`.
  void count_piece(int rank) { ++pieces_[rank]; }

  /// Records that this rank is alive, and waiting for another.
  void heartbeat(int awaited);

  /// What `rank` last said. Asks it again, unless the last question is still unanswered.
  RankStatus inquire(int rank);

  bool anyone_departed() const { return anyone_departed_; }
  std::vector<Departure> departures() const;

  /// Tells every rank of a fault. Returns the group's, which is the first of the earliest call.
  Fault report(const Fault& fault);

  /// Whether a fault stops that collective. One in a later call leaves it able to finish.
  bool has_failed(uint64_t sequence) const { return failed_at_ <= sequence; }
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
  void note_departure(int rank, uint64_t finished_at_most, bool relayed);

  const int rank_;
  const int size_;
  ControlChannel& channel_;

  std::atomic<uint64_t> call_version_{0};  // Odd while call_ is being changed.
  std::atomic<uint64_t> call_[kCallWords] = {};
  std::atomic<uint64_t> finished_{0};
  std::atomic<uint64_t> failed_at_{std::numeric_limits<uint64_t>::max()};
  std::atomic<bool> anyone_departed_{false};
  std::vector<std::atomic<uint64_t>> pieces_;

  // Held while notes are sent, so that a fault is passed on before the departures that it causes.
  mutable std::mutex mutex_;
  std::vector<Peer> peers_;
  std::vector<Departure> departures_;
  Fault fault_;
};

}  // namespace ringops
