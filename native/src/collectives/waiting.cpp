// How a collective waits: it polls, then offers its CPU between polls, and then sleeps. Meanwhile
// it keeps its other links moving, since the rank that it waits for may be waiting on one of them.
#include <algorithm>

#include "collectives/exchange.h"
#include "collectives/watchdog.h"
#include "collectives/yielder.h"
#include "core/interrupt.h"
#include "transport/socket.h"

namespace ringops {
namespace {

// The first sleep, which doubles; and every sleep while a link needs help that poll cannot ask for.
constexpr std::chrono::microseconds kNap{200};

}  // namespace

void Exchange::flush_others() {
  std::vector<int>& ranks = group_.unflushed;
  const auto flushed = [&](int peer) { return network_->link(peer)->flush(); };
  ranks.erase(std::remove_if(ranks.begin(), ranks.end(), flushed), ranks.end());
}

bool Exchange::spin(int peer, Attempt attempt) {
  Link* link = network_->link(peer);
  if (!link) return false;
  Yielder& own = yielder();
  for (int left = group_.unflushed.empty() ? own.polls(link->cheap_to_poll()) : 0; left > 0;
       --left) {
    relax_cpu();
    if (attempt(*link)) return true;
  }
  return own.until([&] { return flush_others(), attempt(*link); });
}

void Exchange::sleep(int peer, Need need, std::chrono::nanoseconds limit) {
  Link* link = network_->link(peer);
  if (!link) return network_->await_link(peer, group_.unflushed.empty() ? limit : kNap);
  if (group_.unflushed.empty()) return link->sleep(need, limit);
  if (link->event(need).fd < 0) return link->sleep(need, kNap);
  Poller poller;
  poller.add(link->event(need));
  for (int other : group_.unflushed) poller.add(network_->link(other)->event(Need::flush));
  poller.wait(limit);
}

void Exchange::look_up() {
  if (group_.closing()) reject(detail::kClosedDuringCall);
  check_interrupt();
  network_->attend();
  last_look_ = Clock::now();
}

void Exchange::wait(int peer, Need need, Attempt attempt) {
  if (spin(peer, attempt)) return;
  GroupStatus& status = network_->status();
  const std::chrono::milliseconds timeout = group_.timeout_of_collectives();
  Watchdog watchdog(*network_, call_, peer, need, timeout);
  const std::chrono::nanoseconds slice = slice_of(timeout);
  if (!last_look_) last_look_ = Clock::now();
  for (std::chrono::nanoseconds nap = kNap;; nap = std::min(2 * nap, slice)) {
    // A polled network has no thread to take in the messages that a rank sends before this call.
    if (network_->is_polled() && group_.messenger.poll()) {
      nap = kNap / 2;
    } else {
      sleep(peer, need, nap);
    }
    flush_others();
    if (Link* link = network_->link(peer); link && attempt(*link)) return;
    if (status.has_failed(call_.sequence)) throw_fault(status.fault());
    if (Clock::now() - *last_look_ < slice) continue;
    look_up();
    if (const std::optional<Fault> fault = watchdog.check()) fail(*fault);
    group_.messenger.break_circle(watchdog.circles);
  }
}

}  // namespace ringops
