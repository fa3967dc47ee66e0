// The network of ranks that talk through sockets and shared memory.
#pragma once

#include <memory>
#include <vector>

#include "rendezvous/door.h"
#include "rendezvous/hosts.h"
#include "transport/network.h"

namespace ringops {

/// How to reach a rank.
struct Card {
  HostId host;
  Nonce door;    // Also the name of its local socket.
  Endpoint tcp;  // None if the whole group shares memory.
};

/// A rank's open door, and what it knows before the ranks have exchanged cards.
struct Premises {
  /// With `tcp_only`, ranks of one host use TCP too. The port of `tcp` is ignored.
  Premises(const std::string& secret, const HostId& host, const Endpoint& tcp, bool tcp_only,
           int size);

  Door door;
  Card card;
  bool tcp_only;
};

/// Returns once this rank has reached its neighbours, so that news of a fault can travel.
std::unique_ptr<Network> make_switchboard(Premises premises, int rank, std::vector<Card> cards,
                                          std::chrono::milliseconds timeout);

}  // namespace ringops
