// Runs a group's collectives one at a time, in the order in which they were called.
//
// A blocking call runs on its caller's thread, when it has the *turn*. A request's call is a *job*,
// which is run by whichever comes to it first: the group's worker thread, or a thread that waits
// for it or for a later call.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <type_traits>

#include "collectives/background.h"
#include "collectives/function_ref.h"
#include "collectives/operation.h"
#include "cuda/devices.h"

namespace ringops::detail {

class Job : public Operation {
 public:
  explicit Job(size_t bytes) : urgent(bytes >= kUrgentBytes) {}

  /// Keeps any exception for the request.
  void execute(GroupState& group);

  bool wait(GroupState& group, Deadline end) override;
  void poll(GroupState& group) override { hurry(group); }
  void hurry(GroupState& group) override;

  const bool urgent;

 private:
  virtual void run(GroupState& group) = 0;

  const Stream stream_ = collective_stream();
};

/// `body` takes the GroupState, and returns nothing, a Received or a Context.
template <typename Body>
std::shared_ptr<Job> make_job(Body&& body, size_t bytes) {
  struct Call final : Job {
    Call(Body&& body, size_t bytes) : Job(bytes), body(std::forward<Body>(body)) {}

    void run(GroupState& group) override {
      using Result = decltype(body(group));
      if constexpr (std::is_void_v<Result>) {
        body(group);
      } else if constexpr (std::is_same_v<Result, Received>) {
        received = body(group);
      } else {
        context = body(group);
      }
    }

    std::decay_t<Body> body;
  };
  return std::make_shared<Call>(std::forward<Body>(body), bytes);
}

/// Its callers are users of the group.
class CallQueue {
 public:
  explicit CallQueue(GroupState& group) : group_(group) {}

  /// Lasts from when all earlier calls have ended. Throws if another thread is in a blocking one,
  /// since the ranks could not then agree on the order.
  class Turn {
   public:
    explicit Turn(CallQueue& queue);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    CallQueue& queue_;
  };

  void submit(std::shared_ptr<Job> job);

  /// For a job that never waits: runs it now if it has nothing to follow.
  void submit_or_run(std::shared_ptr<Job> job);

  /// With a deadline this thread runs no job, since it could not leave one half done.
  bool wait(const Job& job, Deadline end);
  void hurry() { worker_.wake(); }

  /// Whether any collective has been called and has not ended.
  bool is_busy();

  /// For a group that is closing, and then for its last user.
  void stop(bool join) { worker_.stop(join); }
  void release();

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool has_job_ready() const { return !running_ && !jobs_.empty() && jobs_.front(); }
  void run_next(Lock& lock);
  void end_call();
  bool wait_until(Lock& lock, FunctionRef<bool()> ready, Deadline end);
  void work();

  GroupState& group_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<Job>> jobs_;  // A null one is a blocking call's place.
  bool running_ = false;
  bool blocking_ = false;
  uint64_t submitted_ = 0;
  bool worker_idle_ = true;  // It will not look at the queue until it is woken.
  BackgroundThread worker_;
};

}  // namespace ringops::detail
