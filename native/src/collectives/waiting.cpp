// How a rank waits: it polls, then offers its CPU between polls, and then sleeps. Meanwhile it
// keeps its other links moving, since the rank that it waits for may be waiting on one of them.
#include <algorithm>

#include "collectives/exchange.h"
#include "collectives/faults.h"
#include "core/interrupt.h"
#include "transport/socket.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

// Either takes a few microseconds.
constexpr int kMemoryPolls = 200;
constexpr int kSystemPolls = 24;

// Several times what it costs to sleep and be woken.
constexpr auto kYielding = 300us;

// A yield that takes longer than this has let another thread run.
constexpr auto kLoneYield = 3us;

// One that takes this long has gone to a thread that keeps the CPU for its whole time slice. A
// sleeper is let in ahead of such a thread and a yielder is not, so yielding is then left off, for
// longer each time that it happens again at once.
constexpr auto kLostYield = 1ms;
constexpr Clock::duration kLongestRest = 200ms;

// The first sleep, which doubles; and every sleep while a link needs help that poll cannot ask for.
constexpr auto kNap = 200us;

}  // namespace

void Exchange::flush_others() {
  std::vector<int>& ranks = group_.unflushed;
  const auto flushed = [&](int peer) { return network_->link(peer)->flush(); };
  ranks.erase(std::remove_if(ranks.begin(), ranks.end(), flushed), ranks.end());
}

// This is why two ranks that each send before they receive cannot block each other.
bool Exchange::collect_mail(int awaited, Need need) {
  bool collected = false;
  for (int peer = 0; peer < size(); ++peer) {
    Link* link = network_->link(peer);
    if (!link || (peer == awaited && need == Need::message) || mailbox().is_full(peer)) continue;
    collected |= mailbox().collect(peer, *link);
  }
  return collected;
}

bool Exchange::spin(int peer, Need need, Attempt attempt) {
  Link* link = network_->link(peer);
  if (!link) return false;
  // With more ranks than CPUs, the rank being waited for may need this one.
  if (!group_.crowded && group_.unflushed.empty()) {
    for (int left = link->cheap_to_poll() ? kMemoryPolls : kSystemPolls; left > 0; --left) {
      relax_cpu();
      if (attempt(*link)) return true;
    }
  }
  const bool sending = call_.collective == Collective::send && need != Need::message;
  Clock::time_point now = Clock::now();
  for (const auto end = now + kYielding; now < end && now >= group_.yield_from;
       now = Clock::now()) {
    yield_cpu();
    const Clock::duration away = Clock::now() - now;
    group_.crowded = away > kLoneYield && away < kLostYield;
    if (away >= kLostYield) {
      const bool again = now - group_.yield_from < 2 * kLostYield;
      group_.rest = again ? std::min(4 * group_.rest, kLongestRest) : kLostYield;
      group_.yield_from = now + away + group_.rest;
    }
    flush_others();
    if (attempt(*link)) return true;
    if (sending) collect_mail(peer, need);
  }
  return false;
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
  if (group_.closing()) reject("the group was closed during the call");
  check_interrupt();
  network_->attend();
  last_look_ = Clock::now();
}

void Exchange::wait(int peer, Need need, Attempt attempt) {
  if (spin(peer, need, attempt)) return;
  GroupStatus& status = network_->status();
  Watchdog watchdog(*network_, call_, sequence_, peer, need, group_.timeout);
  // A short timeout shortens the slice, so that a waiting rank has several heartbeats in each half.
  const std::chrono::nanoseconds slice = std::min(kWaitSlice, Clock::duration(group_.timeout) / 8);
  if (!last_look_) last_look_ = Clock::now();
  for (std::chrono::nanoseconds nap = kNap;; nap = std::min(2 * nap, slice)) {
    if (collect_mail(peer, need)) {
      nap = kNap / 2;
    } else {
      sleep(peer, need, nap);
    }
    flush_others();
    if (Link* link = network_->link(peer); link && attempt(*link)) return;
    if (status.has_failed(sequence_)) throw_fault(status.fault());
    if (Clock::now() - *last_look_ < slice) continue;
    look_up();
    if (const std::optional<Fault> fault = watchdog.check(mailbox().arrivals(peer))) fail(*fault);
    if (!mailbox().any_full()) continue;
    if (const std::optional<int> sender = watchdog.end_of_circle()) {
      mailbox().make_room(*sender);
      // A Transport names one sender at a time, which may always be the one that has no room.
      if (!network_->link(*sender)) network_->await_link(*sender, {});
    }
  }
}

}  // namespace ringops
