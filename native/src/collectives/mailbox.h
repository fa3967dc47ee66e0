// Matches messages with receives. It keeps the receives that have no message yet, and the messages,
// or their first pieces, that were taken off their links before anyone asked for them.
//
// Each sender has an allowance here, so that a fast one cannot fill this rank's memory. It grows
// when ranks would otherwise wait for each other in a circle, until the mailbox is next empty.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "collectives/transfer.h"

namespace ringops::detail {

class Mailbox {
 public:
  struct Message {
    int source;
    uint64_t number;
    MessageHeader header;
    std::vector<std::vector<char>> pieces;
  };

  /// The oldest message that fits the receive, or null.
  std::shared_ptr<Message> message_for(const Receive& receive) const;
  Message& hold(int source, const MessageHeader& header);
  void append(Message& message, std::vector<char> piece);
  void remove(const Message& message);

  /// The oldest receive that a message fits, or null. Probes are kept apart from the rest.
  Receive* receive_for(int source, int tag, bool probe) const;
  void post(Receive& receive);
  void withdraw(Receive& receive);

  /// Whether to take more from that rank: it has room here, or the message that a receive is
  /// waiting for may lie behind those that it has not.
  bool accepts(int source) const;

  std::vector<int> full_senders() const;

  /// A rank that sends this much is likely to be sent as much meanwhile.
  void expect(size_t bytes) { allowance_ = std::max(allowance_, kUsualAllowance + bytes); }
  void make_room(int source);

 private:
  static constexpr size_t kUsualAllowance = 64 << 20;

  bool is_full(int source) const;

  std::map<MatchKey, std::shared_ptr<Message>> messages_;  // Each under the four keys that fit it.
  std::map<MatchKey, Receive*> receives_[2];
  std::map<int, size_t> held_;
  uint64_t numbers_ = 0;
  size_t allowance_ = kUsualAllowance;
};

}  // namespace ringops::detail
