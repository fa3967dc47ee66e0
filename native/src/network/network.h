// One rank's connections to the rest of its group.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "network/group_status.h"
#include "ringops/transport.h"
#include "transport/link.h"

namespace ringops {

class Network;

/// A network for part of a group, before this rank knows who else is in it.
class PendingNetwork {
 public:
  virtual ~PendingNetwork() = default;

  /// How others reach this rank. It is equally long on every rank.
  virtual std::string address() const = 0;

  /// `members` are ranks of the parent, in their new order, and `addresses` are theirs.
  virtual std::unique_ptr<Network> connect(int rank, const std::vector<int>& members,
                                           const std::vector<std::string>& addresses,
                                           std::chrono::milliseconds timeout) = 0;
};

class Network : protected ControlChannel {
 public:
  virtual ~Network() = default;

  GroupStatus& status() { return status_; }
  const Geometry& geometry() const { return geometry_; }

  /// The link to `peer`, or null if none has been made. It lasts as long as the network.
  Link* link(int peer) const { return links_[peer].load(std::memory_order_acquire); }

  /// Has the link to `peer` made, and waits for it for at most `limit`.
  virtual void await_link(int peer, std::chrono::nanoseconds limit) = 0;

  /// Called now and then by a waiting rank, for a network with no thread to deliver its notes.
  virtual void attend() {}

  /// The name of the transport that carries data to `peer`.
  virtual std::string transport_to(int peer) const = 0;

  virtual std::unique_ptr<PendingNetwork> prepare_split() = 0;

 protected:
  Network(int rank, int size, const Geometry& geometry)
      : status_(rank, size, *this), geometry_(geometry), links_(size), owned_(size) {}

  void install(int peer, std::unique_ptr<Link> link) {
    owned_[peer] = std::move(link);
    links_[peer] = owned_[peer].get();
  }

 private:
  GroupStatus status_;
  const Geometry geometry_;
  std::vector<std::atomic<Link*>> links_;
  std::vector<std::unique_ptr<Link>> owned_;
};

/// The network whose messages `transport` carries.
std::unique_ptr<Network> make_transport_network(std::shared_ptr<Transport> transport);

}  // namespace ringops
