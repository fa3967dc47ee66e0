#include "collectives/exchange.h"

#include <algorithm>

#include "collectives/faults.h"
#include "core/interrupt.h"

namespace ringops {
namespace {

// A long call that never has to wait reads the clock after this many messages.
constexpr unsigned kMessagesPerLook = 128;

}  // namespace

Exchange::Exchange(detail::GroupState& group, const Call& call)
    : group_(group), network_(group.network.get()), call_(call) {
  if (!network_) return;
  GroupStatus& status = network_->status();
  call_.sequence = status.finished() + 1;
  if (status.has_failed(call_.sequence)) throw_fault(status.fault());
  if (group.closing()) reject(detail::kClosedDuringCall);
  status.begin(call_);
}

char* Exchange::scratch(int index) {
  if (!group_.scratch) group_.scratch.reset(new char[2 * geometry().message_bytes]);
  return &group_.scratch[index * geometry().message_bytes];
}

template <typename Try>
Link& Exchange::persist(int peer, Need need, Try attempt) {
  if (++messages_ % kMessagesPerLook == 0) {
    if (!last_look_) last_look_ = Clock::now();
    if (Clock::now() - *last_look_ >= kWaitSlice) look_up();
  }
  Link* link = network_->link(peer);
  if (link && attempt(*link)) return *link;
  wait(peer, need, attempt);
  return *network_->link(peer);
}

void Exchange::note_sent(int peer, Link& link) {
  if (link.flush()) return;
  std::vector<int>& ranks = group_.unflushed;
  if (std::find(ranks.begin(), ranks.end(), peer) == ranks.end()) ranks.push_back(peer);
}

char* Exchange::reserve(int peer, size_t bytes) {
  char* buffer;
  persist(peer, Need::room, [&](Link& link) { return (buffer = link.reserve(bytes)) != nullptr; });
  return buffer;
}

void Exchange::commit(int peer, size_t bytes) {
  Link& link = *network_->link(peer);
  link.commit(call_, bytes);
  note_sent(peer, link);
}

void Exchange::send(int peer, const Span& data) {
  if (data.strided) {
    data.read(reserve(peer, data.bytes));
    return commit(peer, data.bytes);
  }
  const auto attempt = [&](Link& link) { return link.send(call_, data.data, data.bytes); };
  note_sent(peer, persist(peer, Need::room, attempt));
}

void Exchange::await_message(int peer, size_t bytes) {
  const Envelope* envelope;
  persist(peer, Need::message, [&](Link& link) { return (envelope = link.peek()) != nullptr; });
  if (envelope->call != call_) fail(explain_mismatch(*network_, call_, peer, envelope->call));
  if (envelope->bytes == bytes) return;
  Fault fault = explain_pair(rank(), call_, peer, envelope->call);
  fault.sequence = call_.sequence;
  fail(fault);
}

const char* Exchange::receive(int peer, size_t bytes) {
  await_message(peer, bytes);
  const char* data;
  persist(peer, Need::message, [&](Link& link) { return (data = link.read()) != nullptr; });
  return data;
}

void Exchange::release(int peer) { network_->link(peer)->release(); }

void Exchange::receive_into(int peer, const Span& place, bool bypass_cache) {
  if (place.strided) {
    place.write(receive(peer, place.bytes));
  } else {
    await_message(peer, place.bytes);
    persist(peer, Need::message,
            [&](Link& link) { return link.read_into(place.data, place.bytes, bypass_cache); });
  }
  release(peer);
}

void Exchange::finish() {
  if (!network_) return;
  while (!group_.unflushed.empty()) {
    const int peer = group_.unflushed.back();
    group_.unflushed.pop_back();
    persist(peer, Need::flush, [](Link& link) { return link.flush(); });
  }
  network_->status().finish(call_.sequence);
}

void Exchange::fail(const Fault& fault) { throw_fault(network_->status().report(fault)); }

}  // namespace ringops
