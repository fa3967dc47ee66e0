#include "collectives/exchange.h"

#include <algorithm>

#include "collectives/faults.h"
#include "core/interrupt.h"

namespace ringops {
namespace {

// A long call that never has to wait reads the clock after this many messages.
constexpr unsigned kMessagesPerLook = 128;

}  // namespace

Exchange::Exchange(Context& context, const Call& call)
    : group_(detail::GroupState::of(context)), call_(call) {
  group_.enter();
  network_ = group_.network.get();
  if (!network_) return;
  GroupStatus& status = network_->status();
  sequence_ = status.finished() + 1;
  if (status.has_failed(sequence_)) {
    const Fault fault = status.fault();
    group_.leave();
    throw_fault(fault);
  }
  if (call.collective == Collective::send) return;
  call_.sequence = sequence_;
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
  if (call_.collective == Collective::send) network_->status().count_piece(peer);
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

void Exchange::check(int peer, const Envelope& envelope, size_t bytes) {
  if (envelope.call == call_ && envelope.bytes == bytes) return;
  if (envelope.call == call_ || call_.collective == Collective::send) {
    fail(explain_pair(sequence_, rank(), call_, peer, envelope.call));
  }
  fail(explain_mismatch(*network_, call_, peer, envelope.call));
}

// Messages that were sent for a later recv are put aside.
const Envelope* Exchange::next_envelope(int peer, Link& link) {
  while (const Envelope* envelope = link.peek()) {
    const Call& theirs = envelope->call;
    if (theirs.collective != Collective::send) return envelope;
    if (call_.collective == Collective::send && theirs.detail == call_.detail) return envelope;
    if (!group_.mailbox.collect(peer, link)) break;
  }
  return nullptr;
}

void Exchange::await_message(int peer, size_t bytes) {
  const Envelope* envelope;
  persist(peer, Need::message,
          [&](Link& link) { return (envelope = next_envelope(peer, link)) != nullptr; });
  check(peer, *envelope, bytes);
}

// A message of a collective stays where it is, since this rank may make that call first.
bool Exchange::poll(int peer) {
  network_->attend();
  Link* link = network_->link(peer);
  const Envelope* envelope = link ? next_envelope(peer, *link) : nullptr;
  return (envelope && envelope->call.collective == Collective::send) || has_departed(peer);
}

const char* Exchange::receive(int peer, size_t bytes) {
  await_message(peer, bytes);
  const char* data;
  persist(peer, Need::message, [&](Link& link) { return (data = link.read()) != nullptr; });
  return data;
}

void Exchange::release(int peer) {
  network_->link(peer)->release();
  if (call_.collective == Collective::send) group_.mailbox.count_arrival(peer);
}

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

bool Exchange::has_departed(int peer) const {
  if (!network_->status().anyone_departed()) return false;
  const std::vector<Departure> departures = network_->status().departures();
  return std::any_of(departures.begin(), departures.end(),
                     [&](const Departure& departure) { return departure.rank == peer; });
}

void Exchange::require_present(int peer) {
  if (has_departed(peer)) fail(departed(sequence_, {peer}, call_));
}

void Exchange::finish() {
  if (!network_) return;
  while (!group_.unflushed.empty()) {
    const int peer = group_.unflushed.back();
    group_.unflushed.pop_back();
    persist(peer, Need::flush, [](Link& link) { return link.flush(); });
  }
  if (call_.collective != Collective::send) network_->status().finish(sequence_);
}

void Exchange::fail(const Fault& fault) {
  throw_fault(network_ ? network_->status().report(fault) : fault);
}

}  // namespace ringops
