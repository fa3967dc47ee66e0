// How a messenger finds that transfers cannot end, and ends them.
#include "collectives/group_state.h"
#include "collectives/messenger.h"
#include "core/interrupt.h"

namespace ringops::detail {
namespace {

// The end of a rank's connection may be seen before its word that it closed the group.
constexpr std::chrono::milliseconds kFarewellInFlight{300};

}  // namespace

std::chrono::nanoseconds Messenger::slice() const { return slice_of(group_.timeout); }

void Messenger::require_working() {
  if (group_.network && group_.network->status().has_failed()) {
    throw_fault(group_.network->status().fault());
  }
  if (failure_ && group_.network) std::rethrow_exception(failure_);
  failure_ = nullptr;  // A group of one has no other rank to be out of step with.
}

void Messenger::fail_all(std::exception_ptr error) {
  try {
    std::rethrow_exception(error);
  } catch (const CollectiveError&) {
    // The group has this fault already.
  } catch (const std::exception& cause) {
    try {
      group_.abandon(cause.what());
    } catch (const std::exception&) {
      // The transport is what failed, so the other ranks will time out.
    }
  }
  end_all(error);
}

void Messenger::end_all(std::exception_ptr error) {
  failure_ = error;
  mailbox_ = {};
  outflows_.clear();
  inflows_.clear();
  for (Transfer* transfer : std::exchange(transfers_, {})) {
    if (transfer->send) transfer->send->pending = false;
    if (transfer->receive) transfer->receive->pending = false;
    transfer->error = error;
    end_if_whole(*transfer);
  }
}

void Messenger::release() {
  const Lock lock = acquire();
  end_all(std::make_exception_ptr(std::invalid_argument(kClosedDuringCall)));
}

// `only_threads` is the transfer that this process's only thread is waiting for, if there is one.
void Messenger::supervise(const Transfer* only_threads) {
  next_supervision_ = Clock::now() + slice();
  guarded([&] {
    if (group_.closing()) reject(kClosedDuringCall);
    if (group_.network) {
      group_.network->attend();
      if (group_.network->status().anyone_departed()) fail_departed();
      require_working();
    }
    // The others see one awaited rank at a time, so each transfer's takes its turn.
    const size_t chosen = awaited_.empty() ? 0 : ++supervisions_ % awaited_.size();
    size_t place = 0;
    for (Transfer* transfer : awaited_)
      watch(*transfer, place++ == chosen, transfer == only_threads);
    return false;
  });
}

void Messenger::fail_departed() {
  Network& network = *group_.network;
  // Those that will take nothing more, those that will send nothing more, and the killed.
  std::unordered_set<int64_t> gone, silent;
  std::vector<int> killed, closed;
  for (const Departure& departure : network.status().departures()) {
    const int peer = departure.rank;
    gone.insert(peer);
    while (pull(peer)) continue;
    const Link* link = network.link(peer, Lane::incoming);
    if (link && !link->exhausted()) continue;
    silent.insert(peer);
    if (departure.orderly) closed.push_back(peer);
    if (!departure.orderly && Clock::now() - departure.noticed > kFarewellInFlight)
      killed.push_back(peer);
  }
  // A receive from any rank goes on while one may still send, unless its sender may have died.
  const std::vector<int> for_any = int(closed.size()) == group_.size - 1 ? closed : killed;

  for (Transfer* transfer : std::vector(transfers_.begin(), transfers_.end())) {
    const std::shared_ptr<Transfer> kept = transfer->self;
    if (auto& send = transfer->send; send && send->pending && gone.count(send->peer)) {
      outflows_.erase(send->peer);
      transfer->fault = departed({send->peer}, kMessageCall);
      end_send(*send);
    }
    auto& receive = transfer->receive;
    if (!receive || !receive->pending) continue;
    if (receive->peer == kAny ? for_any.empty() : !silent.count(receive->peer)) continue;
    if (!receive->posted) inflows_[receive->peer].receive = nullptr;
    mailbox_.withdraw(*receive);
    const int peer = receive->peer;
    transfer->fault = departed(receive->peer == kAny ? for_any : std::vector{peer}, kMessageCall);
    end_receive(*receive);
  }
}

void Messenger::watch(Transfer& transfer, bool heartbeat, bool only_thread) {
  const bool receives = transfer.receive && transfer.receive->pending;
  const int64_t half = receives ? transfer.receive->peer : transfer.send->peer;
  const int peer = half == kAny ? group_.rank : half;
  std::unique_ptr<MessageWatchdog>& watchdog = transfer.watchdog;
  if (!watchdog || watchdog->moves != transfer.moves || watchdog->peer != peer) {
    watchdog = std::make_unique<MessageWatchdog>(peer, transfer.moves, group_.timeout);
  }
  if (!group_.network) {
    if (const std::optional<Fault> fault = watchdog->check(nullptr)) throw_fault(*fault);
    return;
  }
  Network& network = *group_.network;
  if (heartbeat) network.status().heartbeat(peer);
  std::optional<Fault> fault = transfer.fault;
  if (!fault && receives && peer != group_.rank && !group_.queue.is_busy()) {
    const auto inflow = inflows_.find(peer);
    const uint64_t arrived = inflow == inflows_.end() ? 0 : inflow->second.arrived;
    fault = find_sender_elsewhere(network.status(), peer, arrived, only_thread);
  }
  if (!fault) fault = watchdog->check(&network.status());
  if (fault) throw_fault(report_message_fault(network, *fault));
  make_room(watchdog->circles);
}

void Messenger::make_room(CircleFinder& finder) {
  const std::vector<int> full = mailbox_.full_senders();
  if (full.empty()) return;
  for (int sender : finder.last_ranks(group_.network->status(), full)) {
    mailbox_.make_room(sender);
    // A Transport names one sender at a time, which may always be the one that has no room.
    group_.network->request_link(sender, Lane::incoming);
    announce_change();
  }
}

void Messenger::break_circle(CircleFinder& finder) {
  const Lock lock = acquire();
  make_room(finder);
}

}  // namespace ringops::detail
