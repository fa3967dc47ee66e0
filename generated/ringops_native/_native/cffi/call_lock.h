/* The call lock, which does the GIL's job for a call that had to release the GIL: it lets only one
   Python thread run native code. Unlike the GIL, it never keeps a native thread from calling back.

   It holds its owner's id, which is that of the thread's CPU clock. The owner *pauses* it while a
   callback runs. Another thread may then take it, but only after a delay: most callbacks are short,
   and the library may hold a mutex of its own around them. */
#pragma once
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  atomic_int owner, waiters;
} bindgen_call_lock;

/* No thread's clock id is odd. */
enum { LOCK_PAUSED = 1 };
/* The delay is Python's own switch interval. An owner is stuck after so many of them. */
enum { LOCK_DELAY_NS = 5000000, LOCK_DELAYS_UNTIL_STUCK = 40 };

static inline int swap_owner(bindgen_call_lock* lock, int from, int to) {
  return atomic_compare_exchange_strong(&lock->owner, &from, to);
}

static long long nanoseconds(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* A call that `resumes` after a callback does not wait for an owner that uses no CPU, since that
   may be waiting for a mutex which this call holds. */
__attribute__((noinline)) static void wait_for_lock(bindgen_call_lock* lock, int id, int resumes) {
  long long since = nanoseconds(CLOCK_MONOTONIC), worked = -1;
  lock->waiters++;
  for (int idle_delays = 0, is_late = 0;;) {
    int owner = lock->owner;
    int is_stuck = resumes && idle_delays >= LOCK_DELAYS_UNTIL_STUCK;
    if (!owner || is_stuck || (owner & LOCK_PAUSED && (is_late || resumes))) {
      if (swap_owner(lock, owner, id)) break;
      continue;
    }
    syscall(SYS_futex, &lock->owner, FUTEX_WAIT_PRIVATE, owner,
            &(struct timespec){0, LOCK_DELAY_NS});
    long long now = nanoseconds(CLOCK_MONOTONIC);
    if (!(is_late = now - since >= LOCK_DELAY_NS)) continue;
    long long work = nanoseconds(owner & ~LOCK_PAUSED);
    idle_delays = work == worked ? idle_delays + 1 : 0;
    since = now, worked = work;
  }
  lock->waiters--;
}

/* No other thread changes a lock that is held and not paused, so its owner needs no atomic swap.
   Does nothing if another thread has taken it. */
static inline void leave_lock_as(bindgen_call_lock* lock, int id, int state) {
  if (atomic_load_explicit(&lock->owner, memory_order_relaxed) == id)
    atomic_store_explicit(&lock->owner, state, memory_order_release);
}

/* A waiter that this misses wakes after its delay. */
static inline void release_lock(bindgen_call_lock* lock, int id) {
  leave_lock_as(lock, id, 0);
  if (lock->waiters) syscall(SYS_futex, &lock->owner, FUTEX_WAKE_PRIVATE, 1);
}
