#include "ringops/request.h"

#include "collectives/group_state.h"
#include "collectives/operation.h"

namespace ringops {
namespace detail {

void Completions::push(int64_t token) {
  const std::lock_guard lock(mutex);
  tokens.push_back(token);
  changed.notify_one();
}

// Each of these two sets its own flag before it reads the other's, so at least one of them reports.
void Operation::complete() {
  done_ = true;
  if (watched_) report();
}

void Operation::report_to(std::shared_ptr<Completions> completions, int64_t token) {
  {
    const std::lock_guard lock(mutex_);
    watchers_.emplace_back(std::move(completions), token);
  }
  watched_ = true;
  if (done_) report();
}

void Operation::report() {
  const std::lock_guard lock(mutex_);
  for (const auto& [completions, token] : std::exchange(watchers_, {})) completions->push(token);
}

}  // namespace detail

Request::Request(std::shared_ptr<detail::GroupState> group,
                 std::shared_ptr<detail::Operation> operation)
    : group_(std::move(group)), operation_(std::move(operation)) {}

bool Request::done() const {
  if (operation_->done()) return true;
  if (const detail::GroupUse use(*group_, std::nothrow); use) operation_->poll(*group_);
  return operation_->done();
}

bool Request::wait_until(detail::Deadline end) const {
  while (!operation_->done()) {
    if (const detail::GroupUse use(*group_, std::nothrow); use) {
      if (!operation_->wait(*group_, end)) return false;
    } else {
      yield_cpu();  // The thread that is releasing the group is about to fail the operation.
    }
  }
  operation_->raise(*group_);
  return true;
}

void Request::wait() const { wait_until(std::nullopt); }

bool Request::wait_for(std::chrono::microseconds limit) const {
  constexpr std::chrono::microseconds kLongest = std::chrono::hours(24 * 365 * 100);
  return wait_until(Clock::now() + std::clamp(limit, {}, kLongest));
}

Received Request::received() const {
  if (!operation_->done()) reject<std::logic_error>("the request is not done");
  return operation_->received;
}

std::shared_ptr<Context> Request::context() const {
  if (!operation_->done()) reject<std::logic_error>("the request is not done");
  return operation_->context;
}

void Request::begin_await() const {
  if (const detail::GroupUse use(*group_, std::nothrow); use) operation_->add_awaiters(*group_, 1);
}

void Request::end_await() const {
  if (const detail::GroupUse use(*group_, std::nothrow); use) operation_->add_awaiters(*group_, -1);
}

CompletionQueue::CompletionQueue() : completions_(std::make_shared<detail::Completions>()) {}

void CompletionQueue::add(const Request& request, int64_t token) {
  const detail::GroupUse use(*request.group_, std::nothrow);
  request.operation_->report_to(completions_, token);
  if (use && !request.operation_->done()) request.operation_->hurry(*request.group_);
}

std::optional<int64_t> CompletionQueue::next(std::chrono::milliseconds limit) {
  std::deque<int64_t>& tokens = completions_->tokens;
  std::unique_lock lock(completions_->mutex);
  if (!completions_->changed.wait_for(lock, limit, [&] { return !tokens.empty(); })) return {};
  const int64_t token = tokens.front();
  tokens.pop_front();
  return token;
}

}  // namespace ringops
