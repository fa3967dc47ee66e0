// Which thread takes a messenger's steps, and how it waits between them.
#include "collectives/group_state.h"
#include "collectives/messenger.h"
#include "collectives/yielder.h"
#include "core/interrupt.h"

namespace ringops::detail {
namespace {

using namespace std::chrono_literals;

// While the progress thread sleeps on the links, each message costs its sender a system call and
// this rank a wake-up. So as long as the program keeps calling, the thread only looks in this
// often.
constexpr auto kLookEvery = 4ms;

// A polled network has nothing to sleep on.
constexpr auto kCallersNap = 100us;
constexpr auto kThreadsNap = 500us;

// How long closing waits for sends that are not moving.
constexpr auto kLongestStall = 1s;

bool is_large(const Transfer& transfer) {
  const std::optional<Receive>& receive = transfer.receive;
  return receive && (!receive->flat || receive->flat->span().bytes >= kUrgentBytes);
}

}  // namespace

// The mutex is not fair, and a thread that takes step after step would keep it.
Messenger::Lock Messenger::acquire() {
  Lock lock(mutex_, std::try_to_lock);
  if (lock) return lock;
  ++contenders_;
  lock.lock();
  --contenders_;
  return lock;
}

void Messenger::let_others_in(Lock& lock) {
  if (contenders_ == 0) return;
  lock.unlock();
  spin_until([&] { return contenders_ == 0; }, 0, 200us);
  lock = acquire();
}

void Messenger::open() {
  if (!group_.network->is_polled()) start_thread();
}

void Messenger::start_thread() {
  if (group_.network && !thread_.started()) thread_.start(group_, [this] { serve(); });
}

bool Messenger::run(Transfer& transfer, bool block) {
  Lock lock = acquire();
  begin(transfer);
  std::optional<Receive>& receive = transfer.receive;
  while (!block && !transfer.done() && step()) continue;
  const bool from_self = receive && (receive->peer == group_.rank || group_.size == 1);
  if (!transfer.done() && receive && receive->posted && (!block || (from_self && !transfer.send))) {
    mailbox_.withdraw(*receive);
    end_receive(*receive);
    if (!block) return false;
    lock.unlock();
    return refuse_on_error(group_, true, [&]() -> bool {
      reject("this rank has sent itself nothing",
             receive->tag == kAny ? "" : text(" with tag ", receive->tag));
    });
  }
  drive(lock, transfer, std::nullopt);
  lock.unlock();
  transfer.raise(group_);
  return true;
}

void Messenger::start(std::shared_ptr<Transfer> transfer) {
  start_thread();
  const Lock lock = acquire();
  try {
    begin(*transfer);
  } catch (const CollectiveError&) {  // The group had failed. As for a collective, `wait` says so.
    transfer->error = std::current_exception();
    transfer->complete();
  }
  if (transfer->done()) return;
  transfer->self = transfer;
  const bool sends = transfer->send && transfer->send->pending;
  if (sends || is_large(*transfer) || (group_.network && group_.network->is_polled())) {
    set_urgent(*transfer);
  } else if (transfers_.size() == 1 && sleeper_ == Sleeper::thread) {
    announce_change();  // It sleeps with no limit while there is nothing to supervise.
  }
}

void Messenger::set_urgent(Transfer& transfer) {
  if (transfer.done() || std::exchange(transfer.urgent, true) || ++urgent_ > 1) return;
  if (sleeper_ == Sleeper::thread) announce_change();
  if (drivers_ == 0) thread_.wake();
}

void Messenger::hurry(Transfer& transfer) {
  const Lock lock = acquire();
  set_urgent(transfer);
}

void Messenger::add_awaiters(Transfer& transfer, int count) {
  const Lock lock = acquire();
  count_awaiters(transfer, count);
  if (count > 0) set_urgent(transfer);
}

void Messenger::count_awaiters(Transfer& transfer, int count) {
  transfer.awaiters += count;
  if (transfer.awaiters > 0 && !transfer.done()) {
    awaited_.insert(&transfer);
  } else {
    awaited_.erase(&transfer);
    transfer.watchdog.reset();
  }
}

bool Messenger::wait(Transfer& transfer, Deadline end) {
  Lock lock = acquire();
  ++calls_;
  return drive(lock, transfer, end);
}

bool Messenger::poll() {
  const Lock lock(mutex_, std::try_to_lock);
  return lock && step();
}

bool Messenger::drive(Lock& lock, Transfer& transfer, Deadline end) {
  if (transfer.done() || (step_for(transfer) && transfer.done())) return true;
  ++drivers_;
  bool awaiting = false;
  std::optional<Clock::time_point> next_look;
  for (bool moved = true; !transfer.done();) {
    if (!moved || !spin(lock, transfer, end)) {
      if (!std::exchange(awaiting, true)) count_awaiters(transfer, 1);
      moved = step();
    }
    if (transfer.done()) break;
    const Clock::time_point now = Clock::now();
    if (end && now >= *end) break;
    if (!next_look) next_look = now + slice();
    if (now >= *next_look || transfer.fault) {
      // The hooks are the program's code, which may call the group.
      lock.unlock();
      std::exception_ptr interruption;
      bool only_thread = false;
      try {
        check_interrupt();
        only_thread = is_only_thread() && !end;
      } catch (const Cancelled&) {
        interruption = std::current_exception();
      }
      lock = acquire();
      if (!std::exchange(awaiting, true)) count_awaiters(transfer, 1);
      interruption ? fail_all(interruption) : supervise(only_thread ? &transfer : nullptr);
      next_look = Clock::now() + slice();
    } else if (moved) {
      let_others_in(lock);
    } else {
      const uint64_t before = transfer.moves;
      sleep(lock, std::min(*next_look, end.value_or(*next_look)) - now, false);
      moved = transfer.moves != before;
    }
  }
  if (awaiting) count_awaiters(transfer, -1);
  if (--drivers_ != 0) {
    changed_.notify_all();
  } else if (urgent_ != 0) {
    thread_.wake();
  }
  return transfer.done();
}

// Returns whether the transfer has moved.
bool Messenger::spin(Lock& lock, Transfer& transfer, Deadline end) {
  if (!group_.network) return false;
  const int64_t peer = transfer.receive ? transfer.receive->peer : transfer.send->peer;
  const Link* link =
      peer == kAny ? nullptr
                   : group_.network->link(peer, transfer.receive ? Lane::incoming : Lane::outgoing);
  const uint64_t before = transfer.moves;
  const auto has_moved = [&] { return transfer.done() || transfer.moves != before; };
  for (int left = yielder().polls(link && link->cheap_to_poll()); left > 0; --left) {
    step_for(transfer);
    if (has_moved()) return true;
    if (contenders_ != 0) break;
    relax_cpu();
  }
  lock.unlock();
  yielder().until([&] {
    const Lock again = acquire();
    if (!transfer.done() && !step_for(transfer)) step();
    return has_moved() || (end && Clock::now() >= *end);
  });
  lock = acquire();
  return has_moved();
}

void Messenger::announce_change() {
  if (sleeper_ == Sleeper::none || std::exchange(sleeper_woken_, true)) return;
  group_.network->wakeup().signal();
}

// The caller has just taken a step that moved nothing. A negative limit means none.
void Messenger::sleep(Lock& lock, std::chrono::nanoseconds limit, bool background) {
  if (sleeper_ != Sleeper::none || !group_.network) {
    if (sleeper_ == Sleeper::thread) announce_change();
    changed_.wait_for(lock, limit);
    return;
  }
  Network& network = *group_.network;
  if (network.is_polled())
    limit = std::min<Clock::duration>(limit, background ? kThreadsNap : kCallersNap);
  Poller poller;
  poller.add(network.wakeup().event());
  std::vector<std::pair<Link*, int>> armed;
  const auto arm = [&](Link* link, Need need) {
    if (!link) return;
    if (!link->arm(need)) limit = {};
    poller.add(link->event(need));
    armed.emplace_back(link, link->event(need).fd);
  };
  for (const auto& [peer, sends] : outflows_) arm(network.link(peer, Lane::outgoing), Need::room);
  for (const auto& [peer, inflow] : inflows_) {
    if (!failure_ && (inflow.receive || mailbox_.accepts(peer))) {
      arm(network.link(peer, Lane::incoming), Need::message);
    }
  }
  sleeper_ = background ? Sleeper::thread : Sleeper::caller;
  lock.unlock();
  poller.wait(limit);
  lock = acquire();
  sleeper_ = Sleeper::none;
  sleeper_woken_ = false;
  if (poller.ready(network.wakeup().event().fd)) network.wakeup().clear();
  for (const auto& [link, fd] : armed) link->disarm(poller.ready(fd));
  changed_.notify_all();
}

void Messenger::serve() {
  const bool polled = group_.network->is_polled();
  Lock lock = acquire();
  for (uint64_t seen = 0; !group_.closing();) {
    const bool needed = drivers_ == 0 && !(polled && transfers_.empty());
    if (needed) {
      if (!transfers_.empty() && Clock::now() >= next_supervision_) supervise(nullptr);
      const bool moved = step();
      const bool called_lately = std::exchange(seen, calls_) != calls_;
      if (urgent_ != 0 || !called_lately) {
        if (moved) {
          let_others_in(lock);
        } else if (!polled || !transfers_.empty()) {
          sleep(lock, transfers_.empty() ? -1ns : slice(), true);
        }
        continue;
      }
    }
    const std::chrono::nanoseconds limit = polled && transfers_.empty()  ? 1h
                                           : sleeper_ == Sleeper::caller ? kWaitSlice
                                                                         : kLookEvery;
    lock.unlock();
    thread_.sleep(limit);
    lock = acquire();
  }
}

void Messenger::finish_sends() {
  Lock lock = acquire();
  const auto has_request = [&] {
    for (const auto& [peer, sends] : outflows_) {
      if (sends.back()->transfer.self) return true;
    }
    return false;
  };
  ++drivers_;
  Clock::time_point end = Clock::now() + kLongestStall;
  for (uint64_t before = pieces_sent_; has_request() && Clock::now() < end;) {
    if (Clock::now() >= next_supervision_) supervise(nullptr);
    if (!step() && has_request()) sleep(lock, slice(), false);
    if (std::exchange(before, pieces_sent_) != pieces_sent_) end = Clock::now() + kLongestStall;
  }
  --drivers_;
}

void Messenger::stop(bool join) {
  if (group_.network) group_.network->wakeup().signal();
  thread_.stop(join);
}

}  // namespace ringops::detail
