#include "collectives/call_queue.h"

#include <algorithm>

#include "collectives/group_state.h"
#include "collectives/yielder.h"
#include "core/interrupt.h"

namespace ringops::detail {
namespace {

using namespace std::chrono_literals;

// Waking a thread costs more than a small collective does. So while jobs keep coming, the worker
// looks for them this often without being woken, and it stops after a few looks that find no new
// one.
constexpr auto kLookEvery = 250us;
constexpr int kEmptyLooks = 8;

// Each look takes the CPU from a caller, so they are rarer while callers run this many jobs
// between one and the next.
constexpr uint64_t kManyJobs = 16;
constexpr auto kLookSeldom = 2ms;

}  // namespace

void Job::execute(GroupState& group) {
  const Stream own = collective_stream();
  set_collective_stream(stream_);
  try {
    abandon_on_error(group, [&] { run(group); });
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  set_collective_stream(own);
}

bool Job::wait(GroupState& group, Deadline end) { return group.queue.wait(*this, end); }
void Job::hurry(GroupState& group) { group.queue.hurry(); }

CallQueue::Turn::Turn(CallQueue& queue) : queue_(queue) {
  Lock lock(queue.mutex_);
  if (std::exchange(queue.blocking_, true)) {
    reject<std::logic_error>(
        "the group is already in a blocking collective; give each thread its own, by split");
  }
  if (auto& jobs = queue.jobs_; queue.running_ || !jobs.empty()) {
    jobs.push_back(nullptr);
    try {
      queue.wait_until(lock, [&] { return !queue.running_ && !jobs.front(); }, std::nullopt);
    } catch (...) {
      if (!lock) lock.lock();
      jobs.erase(std::find(jobs.begin(), jobs.end(), nullptr));
      queue.blocking_ = false;
      queue.hurry();
      throw;
    }
    jobs.pop_front();
  }
  queue.running_ = true;
}

CallQueue::Turn::~Turn() {
  const Lock lock(queue_.mutex_);
  queue_.blocking_ = false;
  queue_.end_call();
}

void CallQueue::submit(std::shared_ptr<Job> job) {
  if (!group_.network) return submit_or_run(std::move(job));
  if (!worker_.started()) worker_.start(group_, [this] { work(); });
  Lock lock(mutex_);
  const bool wake = !running_ && (job->urgent || worker_idle_);
  jobs_.push_back(std::move(job));
  ++submitted_;
  lock.unlock();
  if (wake) worker_.wake();
}

void CallQueue::submit_or_run(std::shared_ptr<Job> job) {
  Lock lock(mutex_);
  if (group_.network && (running_ || !jobs_.empty())) {
    lock.unlock();
    return submit(std::move(job));
  }
  jobs_.push_back(job);
  wait_until(lock, [&] { return job->done(); }, std::nullopt);
  lock.unlock();
}

bool CallQueue::wait(const Job& job, Deadline end) {
  if (end) hurry();
  Lock lock(mutex_);
  return wait_until(lock, [&] { return job.done(); }, end);
}

bool CallQueue::is_busy() {
  const Lock lock(mutex_);
  return running_ || !jobs_.empty();
}

void CallQueue::run_next(Lock& lock) {
  std::shared_ptr<Job> job = std::move(jobs_.front());
  jobs_.pop_front();
  running_ = true;
  lock.unlock();
  job->execute(group_);
  job->complete();
  job.reset();  // A reduction's destructor is the caller's code, so it runs without the lock.
  lock.lock();
  end_call();
}

void CallQueue::end_call() {
  running_ = false;
  changed_.notify_all();
  if (has_job_ready() && (jobs_.front()->urgent || worker_idle_)) worker_.wake();
}

bool CallQueue::wait_until(Lock& lock, FunctionRef<bool()> ready, Deadline end) {
  const auto can_go_on = [&] { return ready() || (!end && has_job_ready()); };
  for (bool fresh = true; !ready();) {
    if (can_go_on()) {
      run_next(lock);
      fresh = true;
    } else if (end && Clock::now() >= *end) {
      return false;
    } else if (std::exchange(fresh, false)) {
      lock.unlock();
      yielder().until([&] { return Lock(mutex_), can_go_on() || (end && Clock::now() >= *end); });
      lock.lock();
    } else {
      const Clock::time_point slice = Clock::now() + kWaitSlice;
      changed_.wait_until(lock, std::min(slice, end.value_or(slice)), can_go_on);
      lock.unlock();
      abandon_on_error(group_, check_interrupt);
      lock.lock();
    }
  }
  return true;
}

void CallQueue::work() {
  Lock lock(mutex_);
  uint64_t seen = 0;
  for (int empty_looks = 0;;) {
    worker_idle_ = false;
    // Once the group is closing, each of these fails at once.
    uint64_t run_here = 0;
    for (; has_job_ready(); ++run_here) run_next(lock);
    if (group_.closing()) return;
    const uint64_t fresh = submitted_ - std::exchange(seen, submitted_);
    empty_looks = fresh == 0 ? empty_looks + 1 : 0;
    const bool idle = worker_idle_ = empty_looks >= kEmptyLooks;
    lock.unlock();
    worker_.sleep(idle ? 1h : fresh >= run_here + kManyJobs ? kLookSeldom : kLookEvery);
    lock.lock();
  }
}

void CallQueue::release() {
  Lock lock(mutex_);
  const std::deque<std::shared_ptr<Job>> left = std::exchange(jobs_, {});
  lock.unlock();
  for (const std::shared_ptr<Job>& job : left) {
    job->error = std::make_exception_ptr(std::invalid_argument(kClosedDuringCall));
    job->complete();
  }
}

}  // namespace ringops::detail
