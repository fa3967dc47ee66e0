// Where other ranks call this one. Callers wait outside until they have proved the secret.
#pragma once

#include <deque>
#include <vector>

#include "rendezvous/connection.h"

namespace ringops {

class Door {
 public:
  explicit Door(Key key) : key_(std::move(key)) {}

  const Key& key() const { return key_; }

  /// Returns where it listens, with the port filled in.
  Endpoint listen(const Endpoint& endpoint);

  void watch(Poller& poller) const;

  /// Whether a caller is waiting, so that admit() must be called again even if nothing happens.
  bool has_visitors() const { return !visitors_.empty(); }

  /// The connections that have just opened.
  std::vector<Connection> admit(const Poller& poller);

 private:
  struct Visitor {
    Connection connection;
    Clock::time_point deadline;
  };

  Key key_;
  std::vector<Socket> listeners_;
  std::deque<Visitor> visitors_;
};

}  // namespace ringops
