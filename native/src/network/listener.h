// Where other ranks call this one. Callers wait outside until they have proved the secret.
#pragma once

#include <deque>
#include <vector>

#include "network/connection.h"

namespace ringops {

class Listener {
 public:
  /// As many as `ranks` may call at once, besides strangers.
  Listener(Key key, int ranks) : key_(std::move(key)), ranks_(ranks) {}

  const Key& key() const { return key_; }

  /// Returns where it listens, with the port filled in.
  Endpoint listen(const Endpoint& endpoint);

  /// Returns whether admit() must be called again soon even if nothing happens.
  bool watch(Poller& poller) const;

  /// The connections that have just opened.
  std::vector<Connection> admit(const Poller& poller);

 private:
  struct Handshake {
    Connection connection;
    Clock::time_point arrived;
  };

  void take_in(const Socket& listener, Clock::time_point now);

  Key key_;
  size_t ranks_;
  Clock::time_point paused_until_{};
  std::vector<Socket> listeners_;
  std::deque<Handshake> handshakes_;
};

}  // namespace ringops
