#include "collectives/mailbox.h"

#include <array>

namespace ringops::detail {
namespace {

// What the maps and the heap add, so that empty messages count too.
constexpr size_t kMessageOverhead = 512;

std::array<MatchKey, 4> keys_of(int source, int tag, uint64_t number) {
  return {
      {{source, tag, number}, {source, kAny, number}, {kAny, tag, number}, {kAny, kAny, number}}};
}

/// The oldest entry with this source and tag, or null.
template <typename Map>
const typename Map::value_type* oldest(const Map& map, int64_t source, int64_t tag) {
  const auto entry = map.lower_bound({source, tag, 0});
  if (entry == map.end()) return nullptr;
  const auto [its_source, its_tag, number] = entry->first;
  return its_source == source && its_tag == tag ? &*entry : nullptr;
}

}  // namespace

std::shared_ptr<Mailbox::Message> Mailbox::message_for(const Receive& receive) const {
  const auto* entry = oldest(messages_, receive.peer, receive.tag);
  return entry ? entry->second : nullptr;
}

Mailbox::Message& Mailbox::hold(int source, const MessageHeader& header) {
  const auto message = std::make_shared<Message>(Message{source, ++numbers_, header, {}});
  for (const MatchKey& key : keys_of(source, header.call.detail, numbers_))
    messages_[key] = message;
  held_[source] += kMessageOverhead + header.description.size();
  return *message;
}

void Mailbox::append(Message& message, std::vector<char> piece) {
  held_[message.source] += piece.size();
  message.pieces.push_back(std::move(piece));
}

void Mailbox::remove(const Message& message) {
  size_t& held = held_[message.source];
  held -= kMessageOverhead + message.header.description.size();
  for (const std::vector<char>& piece : message.pieces) held -= piece.size();
  for (const MatchKey& key : keys_of(message.source, message.header.call.detail, message.number)) {
    messages_.erase(key);
  }
  if (messages_.empty()) allowance_ = kUsualAllowance;
}

Receive* Mailbox::receive_for(int source, int tag, bool probe) const {
  if (receives_[probe].empty()) return nullptr;
  const std::pair<const MatchKey, Receive*>* best = nullptr;
  for (const auto& [its_source, its_tag, number] : keys_of(source, tag, 0)) {
    const auto* entry = oldest(receives_[probe], its_source, its_tag);
    if (entry && (!best || std::get<2>(entry->first) < std::get<2>(best->first))) best = entry;
  }
  return best ? best->second : nullptr;
}

void Mailbox::post(Receive& receive) {
  receive.posted = {receive.peer, receive.tag, ++numbers_};
  receives_[receive.mode == Receive::Mode::probe][*receive.posted] = &receive;
}

void Mailbox::withdraw(Receive& receive) {
  if (receive.posted) receives_[receive.mode == Receive::Mode::probe].erase(*receive.posted);
  receive.posted.reset();
}

bool Mailbox::is_full(int source) const {
  const auto held = held_.find(source);
  return held != held_.end() && held->second >= allowance_;
}

bool Mailbox::accepts(int source) const {
  if (!is_full(source)) return true;
  for (const auto& receives : receives_) {
    for (const int64_t wanted : {int64_t(source), kAny}) {
      const auto first = receives.lower_bound({wanted, kAny, 0});
      if (first != receives.end() && std::get<0>(first->first) == wanted) return true;
    }
  }
  return false;
}

std::vector<int> Mailbox::full_senders() const {
  std::vector<int> senders;
  for (const auto& [source, held] : held_) {
    if (held >= allowance_) senders.push_back(source);
  }
  return senders;
}

void Mailbox::make_room(int source) {
  if (is_full(source)) allowance_ = 2 * held_[source];
}

}  // namespace ringops::detail
