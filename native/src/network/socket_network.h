// The network of ranks that talk through sockets and shared memory.
#pragma once

#include <memory>
#include <vector>

#include "network/hosts.h"
#include "network/listener.h"
#include "network/network.h"

namespace ringops {

/// How to reach a rank.
struct PeerAddress {
  HostId host;
  Nonce listener;  // Also the name of its local socket.
  Endpoint tcp;    // None if the whole group shares memory.
};

/// A rank's open listener, and what it knows before the ranks have exchanged addresses.
struct LocalEndpoints {
  /// With `tcp_only`, ranks of one host use TCP too. The port of `tcp` is ignored.
  LocalEndpoints(const std::string& secret, const HostId& host, const Endpoint& tcp, bool tcp_only,
                 int size);

  Listener listener;
  PeerAddress address;
  bool tcp_only;
};

/// Returns once this rank has reached its neighbours, so that news of a fault can travel.
std::unique_ptr<Network> make_socket_network(LocalEndpoints endpoints, int rank,
                                             std::vector<PeerAddress> addresses,
                                             std::chrono::milliseconds timeout);

}  // namespace ringops
