// How a messenger moves pieces.
#include "collectives/messenger.h"

#include "collectives/algorithms.h"
#include "collectives/group_state.h"
#include "transport/wire.h"

namespace ringops::detail {
namespace {

// The most pieces that one link moves in a step, so that the others get their turns.
constexpr int kPiecesInStep = 8;

}  // namespace

// A transfer is whole when neither half is pending, so both are marked before either can end.
void Messenger::begin(Transfer& transfer) {
  ++calls_;
  require_working();
  if (transfer.send) transfer.send->pending = true;
  if (transfer.receive) transfer.receive->pending = true;
  guarded([&] {
    if (transfer.receive) begin_receive(*transfer.receive);
    if (transfer.send) begin_send(*transfer.send);
    return false;
  });
  if (transfer.done()) return;
  if (!failure_) return track(transfer);
  transfer.error = failure_;
  transfer.complete();
}

void Messenger::track(Transfer& transfer) {
  transfers_.insert(&transfer);
  // The sleeper may not be watching the links that this one needs.
  const bool sends = transfer.send && transfer.send->pending;
  if (sends || !mailbox_.full_senders().empty() || sleeper_ == Sleeper::caller) announce_change();
}

void Messenger::begin_send(Send& send) {
  const Span data = send.source.span();
  if (send.peer == group_.rank) {
    Inflow own;
    own.header = send.header;
    open_message(send.peer, own);
    if (own.receive) {
      copy(own.receive->place, data);
    } else {
      std::vector<char> whole(data.bytes);
      data.read(whole.data());
      mailbox_.append(*own.held, std::move(whole));
    }
    close_message(own);
    return end_send(send);
  }
  Network& network = *group_.network;
  if (network.status().has_departed(send.peer)) {
    send.transfer.fault = departed({send.peer}, send.header.call);
    return end_send(send);
  }
  network.status().count_message(send.peer);
  mailbox_.expect(data.bytes);
  if (!network.link(send.peer, Lane::outgoing)) network.request_link(send.peer, Lane::outgoing);
  // Most small messages go straight out, and need no place in a queue.
  Link* link = outflows_.count(send.peer) ? nullptr : network.link(send.peer, Lane::outgoing);
  if (link && send_piece(*link, send) && send.all_sent && link->flush()) return end_send(send);
  outflows_[send.peer].push_back(&send);
}

void Messenger::begin_receive(Receive& receive) {
  const std::shared_ptr<Mailbox::Message> message = mailbox_.message_for(receive);
  if (!message) {
    mailbox_.post(receive);
    if (receive.peer == kAny || receive.peer == group_.rank) return;
    Network& network = *group_.network;
    if (!network.link(receive.peer, Lane::incoming))
      network.request_link(receive.peer, Lane::incoming);
    return;
  }
  accept(receive, message->source, message->header);
  if (receive.mode == Receive::Mode::probe) return end_receive(receive);
  for (const std::vector<char>& piece : message->pieces) {
    receive.place.part(receive.filled, piece.size()).write(piece.data());
    receive.filled += piece.size();
  }
  const auto inflow = inflows_.find(message->source);
  const bool arriving = inflow != inflows_.end() && inflow->second.held == message.get();
  if (!mailbox_.accepts(message->source)) announce_change();
  mailbox_.remove(*message);
  if (!arriving) return end_receive(receive);
  inflow->second.held = nullptr;
  inflow->second.receive = &receive;
}

void Messenger::accept(Receive& receive, int source, const MessageHeader& header) {
  mailbox_.withdraw(receive);
  const std::optional<Fault> fault = receive.accept(group_.rank, source, header);
  if (fault) throw_fault(group_.network ? report_message_fault(*group_.network, *fault) : *fault);
}

bool Messenger::step() {
  if (!group_.network || failure_) return false;
  Network& network = *group_.network;
  return guarded([&] {
    network.attend();
    if (const int count = network.sender_count(); std::exchange(sender_count_, count) != count) {
      for (int peer = 0; peer < group_.size; ++peer) {
        if (network.link(peer, Lane::incoming)) inflows_[peer];
      }
    }
    bool moved = false;
    // A push may erase its own entry.
    for (auto next = outflows_.begin(); next != outflows_.end();) moved |= push(next++->first);
    for (const auto& [peer, inflow] : inflows_) moved |= pull(peer);
    return moved;
  });
}

bool Messenger::step_for(Transfer& transfer) {
  const bool receives = transfer.receive && transfer.receive->pending;
  if (!group_.network || (receives && transfer.receive->peer == kAny)) return step();
  return guarded([&] {
    const bool pushed = transfer.send && transfer.send->pending && push(transfer.send->peer);
    return (receives && pull(transfer.receive->peer)) || pushed;
  });
}

bool Messenger::push(int peer) {
  Link* link = group_.network->link(peer, Lane::outgoing);
  if (!link) return false;
  const auto outflow = outflows_.find(peer);
  std::deque<Send*>& sends = outflow->second;
  int moves = 0;
  for (; moves < kPiecesInStep && !sends.empty(); ++moves) {
    Send& send = *sends.front();
    if (!(send.all_sent ? link->flush() : send_piece(*link, send))) break;
    if (!send.all_sent || !link->flush()) continue;
    sends.pop_front();
    end_send(send);
  }
  if (sends.empty()) outflows_.erase(outflow);
  return moves != 0;
}

bool Messenger::send_piece(Link& link, Send& send) {
  Call call = send.header.call;
  if (std::string& description = send.header.description; !description.empty()) {
    call.preliminary = 1;
    if (!link.send(call, description.data(), description.size())) return false;
    description.clear();
    return true;
  }
  const Span data = send.source.span();
  const Span piece = data.piece(send.sent, group_.network->geometry().message_bytes);
  if (piece.strided) {
    char* buffer = link.reserve(piece.bytes);
    if (!buffer) return false;
    piece.read(buffer);
    link.commit(call, piece.bytes);
  } else if (!link.send(call, piece.data, piece.bytes)) {
    return false;
  }
  send.sent += piece.bytes;
  send.all_sent = send.sent == data.bytes;
  ++send.transfer.moves;
  ++pieces_sent_;
  return true;
}

// It stops at the end of a received message, since the next one's receive may be about to come.
bool Messenger::pull(int peer) {
  Link* link = group_.network->link(peer, Lane::incoming);
  if (!link) return false;
  Inflow& inflow = inflows_[peer];
  int moves = 0;
  while (moves < kPiecesInStep && (inflow.receive || mailbox_.accepts(peer)) &&
         receive_piece(*link, peer, inflow)) {
    ++moves;
    if (!inflow.is_open() || inflow.left != 0) continue;
    const bool received = inflow.receive;
    close_message(inflow);
    if (received) break;
  }
  return moves != 0;
}

bool Messenger::receive_piece(Link& link, int peer, Inflow& inflow) {
  const Envelope* envelope = link.peek();
  if (!envelope) return false;
  const size_t bytes = envelope->bytes;
  if (!inflow.is_open()) {
    if (envelope->call.collective != Collective::send) Reader::garbled();
    if (envelope->call.preliminary) {
      const char* description = link.read();
      if (!description) return false;
      inflow.header.description.assign(description, bytes);
      link.release();
      return true;
    }
    inflow.header.call = envelope->call;
    open_message(peer, inflow);
  }
  if (envelope->call != inflow.header.call ||
      bytes != std::min(inflow.left, group_.network->geometry().message_bytes)) {
    Reader::garbled();
  }
  Receive* const receive = inflow.receive;
  const Span place = receive ? receive->place.part(receive->filled, bytes) : Span{};
  if (receive && !place.strided) {
    if (!link.read_into(place.data, bytes, receive->place.bytes >= kBypassBytes)) return false;
  } else {
    const char* data = link.read();
    if (!data) return false;
    receive ? place.write(data) : mailbox_.append(*inflow.held, {data, data + bytes});
  }
  link.release();
  inflow.left -= bytes;
  if (receive) {
    receive->filled += bytes;
    ++receive->transfer.moves;
  }
  return true;
}

void Messenger::open_message(int source, Inflow& inflow) {
  const int tag = inflow.header.call.detail;
  inflow.left = inflow.header.bytes();
  if (Receive* receive = mailbox_.receive_for(source, tag, false)) {
    accept(*receive, source, inflow.header);
    inflow.receive = receive;
    return;
  }
  inflow.held = &mailbox_.hold(source, inflow.header);
  while (Receive* probe = mailbox_.receive_for(source, tag, true)) {
    accept(*probe, source, inflow.header);
    end_receive(*probe);
  }
}

void Messenger::close_message(Inflow& inflow) {
  ++inflow.arrived;
  inflow.header.description.clear();
  inflow.held = nullptr;
  if (Receive* receive = std::exchange(inflow.receive, nullptr)) end_receive(*receive);
}

void Messenger::end_send(Send& send) {
  send.pending = false;
  end_if_whole(send.transfer);
}

void Messenger::end_receive(Receive& receive) {
  receive.pending = false;
  end_if_whole(receive.transfer);
}

void Messenger::end_if_whole(Transfer& transfer) {
  if ((transfer.send && transfer.send->pending) ||
      (transfer.receive && transfer.receive->pending)) {
    return;
  }
  const std::shared_ptr<Transfer> last = std::move(transfer.self);
  if (!transfers_.empty()) transfers_.erase(&transfer);
  urgent_ -= std::exchange(transfer.urgent, false);
  transfer.complete();
  if (transfer.awaiters == 0) return;
  awaited_.erase(&transfer);
  if (sleeper_ == Sleeper::caller) announce_change();
  changed_.notify_all();
}

}  // namespace ringops::detail
