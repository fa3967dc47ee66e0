// A thread that carries a group's requests on.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "core/system.h"

namespace ringops::detail {

struct GroupState;

class BackgroundThread {
 public:
  /// Runs `body`, as a user of the group, unless it has been started or stopped already.
  void start(GroupState& group, std::function<void()> body);
  bool started() const { return started_; }

  /// For a body that has been told to end. Waits for that, if `join`.
  void stop(bool join);

  /// Ends the thread's current sleep, or its next. This takes no lock.
  void wake();

  /// For the thread itself.
  void sleep(std::chrono::nanoseconds limit);

 private:
  enum : uint32_t { kAwake, kAsleep, kWoken };

  std::mutex mutex_;
  std::thread thread_;
  std::atomic<bool> started_{false};
  std::atomic<uint32_t> state_{kAwake};
};

}  // namespace ringops::detail
