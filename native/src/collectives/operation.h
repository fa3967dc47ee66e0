// The state behind a Request.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/system.h"
#include "ringops/request.h"

namespace ringops::detail {

using Deadline = std::optional<Clock::time_point>;

/// From this size, a request is worth waking a thread for. A smaller one is left for a moment,
/// since its owner may well come to wait for it, and can do it sooner than a thread can be woken.
constexpr size_t kUrgentBytes = 32 << 10;

constexpr char kClosedDuringCall[] = "the group was closed during the call";

/// The state behind a CompletionQueue.
struct Completions {
  void push(int64_t token);

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<int64_t> tokens;
};

class Operation {
 public:
  virtual ~Operation() = default;

  bool done() const { return done_; }

  /// Publishes the results. The operation may be destroyed as soon as its group's lock is free.
  void complete();
  void report_to(std::shared_ptr<Completions> completions, int64_t token);

  /// These four are called while it is not done. The first returns whether it is by `end`.
  virtual bool wait(GroupState& group, Deadline end) = 0;
  /// Helps it on, without waiting.
  virtual void poll(GroupState& group) = 0;
  /// Has a thread take it up now, since its owner will not come to wait for it.
  virtual void hurry(GroupState& group) = 0;
  virtual void add_awaiters(GroupState&, int) {}

  /// Throws what it failed with, if anything.
  virtual void raise(GroupState&) const {
    if (error) std::rethrow_exception(error);
  }

  std::exception_ptr error;
  Received received;
  std::shared_ptr<Context> context;

 private:
  void report();

  std::atomic<bool> done_{false};
  std::atomic<bool> watched_{false};
  std::mutex mutex_;
  std::vector<std::pair<std::shared_ptr<Completions>, int64_t>> watchers_;
};

}  // namespace ringops::detail
