// The pieces of sent messages that were taken off their links before anyone asked for them.
//
// Each sender has an allowance here, so that a fast one cannot fill this rank's memory. It grows
// when ranks would otherwise wait for each other in a circle, until the mailbox is next empty.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "transport/link.h"

namespace ringops {

class Mailbox {
 public:
  struct Piece {
    Call call;
    std::vector<char> data;
  };

  void put(int sender, Piece piece) {
    senders_[sender].held += cost_of(piece);
    pieces_.emplace(std::pair(sender, piece.call.detail), std::move(piece));
  }

  /// Moves the link's oldest message here, if it is part of a send and has all arrived.
  bool collect(int sender, Link& link) {
    const Envelope* envelope = link.peek();
    const char* data = envelope && envelope->call.collective == Collective::send ? link.read() : 0;
    if (!data) return false;
    put(sender, {envelope->call, {data, data + envelope->bytes}});
    link.release();
    count_arrival(sender);
    return true;
  }

  bool holds(int sender, int tag) const { return pieces_.find({sender, tag}) != pieces_.end(); }

  /// The oldest with this sender and tag.
  std::optional<Piece> take(int sender, int tag) {
    const auto oldest = pieces_.lower_bound({sender, tag});
    if (oldest == pieces_.end() || oldest->first != std::pair(sender, tag)) return std::nullopt;
    senders_[sender].held -= cost_of(oldest->second);
    if (pieces_.size() == 1) allowance_ = kUsualAllowance;
    return std::move(pieces_.extract(oldest).mapped());
  }

  /// The pieces taken off that rank's link, whether or not they came here.
  void count_arrival(int sender) { ++senders_[sender].arrivals; }
  uint64_t arrivals(int sender) { return senders_[sender].arrivals; }

  bool is_full(int sender) { return senders_[sender].held >= allowance_; }
  bool any_full() const {
    return std::any_of(senders_.begin(), senders_.end(),
                       [&](const auto& sender) { return sender.second.held >= allowance_; });
  }

  /// A rank that sends this much is likely to be sent as much meanwhile.
  void expect(size_t bytes) { allowance_ = std::max(allowance_, kUsualAllowance + bytes); }

  void make_room(int sender) {
    if (is_full(sender)) allowance_ = 2 * senders_[sender].held;
  }

 private:
  static constexpr size_t kUsualAllowance = 64 << 20;

  struct Sender {
    uint64_t arrivals = 0;
    size_t held = 0;
  };

  // With what the map and the heap add, so that empty messages count too.
  static size_t cost_of(const Piece& piece) { return piece.data.size() + 2 * sizeof piece; }

  std::map<int, Sender> senders_;
  std::multimap<std::pair<int, int>, Piece> pieces_;
  size_t allowance_ = kUsualAllowance;
};

}  // namespace ringops
