// The caller posts a job and starts on it at once; workers that wake in time join in. The caller
// waits only for those that entered, so a slow wake-up never delays it.
//
// Each thread starts on a share of its own, and then helps with the others'. So it reads memory in
// one long run, and finds in its cache what the same share of the last op left there.
#include "core/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <thread>

#include "core/loops.h"
#include "core/system.h"
#include "core/text.h"
#include "ringops/runtime.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

constexpr int kCallerPauses = 2000;
constexpr int kWorkerPauses = 128;
constexpr auto kWorkerSpin = 100us;
constexpr int64_t kRangesPerShare = 16;
// Taking over a smaller range saves less than fetching it from another core's cache costs.
constexpr int64_t kLeastRangeBytes = 1 << 20;
constexpr int kMostShares = 64;

// Waking a thread costs the caller more than help with a smaller job saves.
constexpr int64_t kWakeBytes = 2 << 20;

/// Moves this thread to another of its CPUs, and leaves it free to use them all.
void leave_cpu() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  if (sched_setaffinity(0, sizeof others, &others) != 0) return;
  sched_setaffinity(0, sizeof allowed, &allowed);
}

class Job {
 public:
  Job(RangeFunction function, const void* closure, int64_t count, int64_t bytes, int threads)
      : function_(function), closure_(closure), shares_(std::min(threads, kMostShares)) {
    const int64_t ranges =
        std::clamp<int64_t>(bytes / threads / kLeastRangeBytes, 1, kRangesPerShare);
    range_ = divide_up(count, threads * ranges);
    for (int index = 0; index < shares_; ++index) {
      share_[index].next.store(count * index / shares_, std::memory_order_relaxed);
      share_[index].end = count * (index + 1) / shares_;
    }
  }

  void work(int thread) {
    for (int turn = 0; turn < shares_; ++turn) {
      Share& share = share_[(thread + turn) % shares_];
      while (share.next < share.end) {
        const int64_t begin = share.next.fetch_add(range_);
        if (begin < share.end) function_(closure_, begin, std::min(begin + range_, share.end));
      }
    }
  }

  std::fenv_t environment;  // Rounding and flush-to-zero are per thread, and change results.

 private:
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  const RangeFunction function_;
  const void* const closure_;
  const int shares_;
  int64_t range_;
  Share share_[kMostShares];
};

class Pool {
 public:
  /// Whether a job of this size should be posted. A small one is if workers are awake, or if it
  /// closely follows another, since more are then likely to come while they stay awake.
  bool worth_posting(int64_t bytes) {
    if (bytes >= kWakeBytes || sleepers_ < workers_) return true;
    const Clock::time_point now = Clock::now();
    return now - last_small_job_.exchange(now) < kWorkerSpin;
  }

  /// Returns false, having done nothing, if another thread is using the pool.
  bool try_run(Job& job, int helpers) {
    if (in_use_.exchange(true)) return false;
    grow(helpers);
    job_ = &job;
    caller_cpu_.store(sched_getcpu(), std::memory_order_relaxed);
    places_ = helpers;
    ++generation_;
    if (sleepers_ != 0) futex_wake(generation_, helpers);

    job.work(0);
    places_ = 0;
    // The caller never yields: on a busy CPU that would cost it a whole time slice.
    while (!spin_until([this] { return inside_ == 0; }, kCallerPauses, 0us)) {
      caller_asleep_ = true;
      if (const uint32_t inside = inside_) futex_wait(inside_, inside, 1s);
      caller_asleep_ = false;
    }
    in_use_ = false;
    return true;
  }

 private:
  void grow(int helpers) {
    if (workers_ >= helpers) return;
    crowded_ = helpers >= allowed_cpus();
    // Workers inherit a full mask, so signals go to the application's own threads.
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    try {
      for (; workers_ < helpers; ++workers_) {
        std::thread(&Pool::serve, this, workers_ + 1, generation_.load()).detach();
      }
    } catch (const std::exception&) {
      // At the system's limit on threads or memory, fewer threads give the same result.
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  [[noreturn]] void serve(int thread, uint32_t seen) {
    for (;;) {
      if (!spin_for_job(seen)) {
        ++sleepers_;
        while (generation_ == seen) futex_wait(generation_, seen, 1h);
        --sleepers_;
      }
      // The system often wakes a thread on the waker's CPU, above all in a virtual machine, and
      // takes many milliseconds to part them.
      if (!crowded_ && sched_getcpu() == caller_cpu_) leave_cpu();
      seen = generation_;
      ++inside_;
      if (take_place()) {
        std::fesetenv(&job_->environment);
        job_->work(thread);
      }
      if (--inside_ == 0 && caller_asleep_) futex_wake(inside_, 1);
    }
  }

  /// Yielding to another library's spinning thread would keep this one away for a whole time slice,
  /// so it yields only when our own threads outnumber the CPUs.
  bool spin_for_job(uint32_t seen) const {
    const auto posted = [&] { return generation_ != seen; };
    if (crowded_) return spin_until(posted, kWorkerPauses, kWorkerSpin);
    for (const Clock::time_point end = Clock::now() + kWorkerSpin; Clock::now() < end;) {
      if (spin_until(posted, kWorkerPauses, 0us)) return true;
    }
    return false;
  }

  bool take_place() {
    int places = places_;
    while (places > 0 && !places_.compare_exchange_weak(places, places - 1)) {
    }
    return places > 0;
  }

  std::atomic<bool> in_use_{false};
  std::atomic<uint32_t> generation_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<int> places_{0};
  std::atomic<uint32_t> inside_{0};
  std::atomic<bool> crowded_{false};
  Job* job_ = nullptr;
  std::atomic<int> caller_cpu_{-1};
  std::atomic<int> workers_{0};
  std::atomic<bool> caller_asleep_{false};
  std::atomic<Clock::time_point> last_small_job_{};
};

// Its destructor is trivial, so workers may outlive main. A forked child has no workers.
Pool pool;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { new (&pool) Pool; });

std::atomic<int> thread_count{0};

/// 0 if `value` is not a thread count.
int count_in(const std::string& value) {
  char* end;
  const long count = std::strtol(value.c_str(), &end, 10);
  return *end == '\0' && count >= 1 && count <= kMaxThreads ? count : 0;
}

int default_thread_count() {
  if (const std::string value = setting("RINGOPS_NUM_THREADS"); !value.empty()) {
    if (const int count = count_in(value)) return count;
    reject("RINGOPS_NUM_THREADS is '", value, "'; expected a number from 1 to ", kMaxThreads);
  }
  // OpenMP allows a list, outermost first. A bad value may be meant for another library.
  const std::string list = setting("OMP_NUM_THREADS");
  if (const int count = count_in(list.substr(0, list.find(',')))) return count;
  return std::min(allowed_cpus(), kMaxThreads);
}

}  // namespace

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    reject("the number of threads is ", count, "; expected 1 to ", kMaxThreads);
  }
  thread_count = count;
}

int get_num_threads() {
  if (int unset = 0; thread_count == unset) {
    thread_count.compare_exchange_strong(unset, default_thread_count());
  }
  return thread_count;
}

void run_on_pool(int64_t count, int64_t bytes, RangeFunction function, const void* closure) {
  const int64_t threads = std::min({int64_t{get_num_threads()}, count, 2 * bytes / kParallelBytes});
  if (threads > 1 && pool.worth_posting(bytes)) {
    Job job(function, closure, count, bytes, threads);
    std::fegetenv(&job.environment);
    if (pool.try_run(job, threads - 1)) return;
  }
  function(closure, 0, count);
}

}  // namespace ringops
