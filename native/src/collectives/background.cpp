#include "collectives/background.h"

#include "collectives/group_state.h"
#include "core/interrupt.h"

namespace ringops::detail {

void BackgroundThread::start(GroupState& group, std::function<void()> body) {
  const std::lock_guard lock(mutex_);
  if (started_) return;
  thread_ = std::thread([owner = group.shared_from_this(), body = std::move(body)] {
    become_background_thread();
    if (const GroupUse use(*owner, std::nothrow); use) body();
  });
  started_ = true;
}

void BackgroundThread::stop(bool join) {
  std::unique_lock lock(mutex_);
  started_ = true;
  std::thread thread = std::move(thread_);
  lock.unlock();
  wake();
  if (thread.joinable()) join ? thread.join() : thread.detach();
}

void BackgroundThread::wake() {
  if (state_.exchange(kWoken) == kAsleep) futex_wake(state_, 1);
}

void BackgroundThread::sleep(std::chrono::nanoseconds limit) {
  if (uint32_t awake = kAwake; state_.compare_exchange_strong(awake, kAsleep)) {
    futex_wait(state_, kAsleep, limit);
  }
  state_ = kAwake;
}

}  // namespace ringops::detail
