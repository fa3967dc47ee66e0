// The pieces of sent messages that were taken off their links before anyone asked for them.
#pragma once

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

  /// The oldest with this sender and tag.
  std::optional<Piece> take(int sender, int tag) {
    const auto oldest = pieces_.lower_bound({sender, tag});
    if (oldest == pieces_.end() || oldest->first != std::pair(sender, tag)) return std::nullopt;
    return std::move(pieces_.extract(oldest).mapped());
  }

  /// The pieces taken off that rank's link, whether or not they came here.
  void count_arrival(int sender) { ++arrivals_[sender]; }
  uint64_t arrivals(int sender) { return arrivals_[sender]; }

 private:
  std::map<int, uint64_t> arrivals_;
  std::multimap<std::pair<int, int>, Piece> pieces_;
};

}  // namespace ringops
