// One rank's connections to the rest of its group.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "network/group_status.h"
#include "ringops/transport.h"
#include "transport/link.h"
#include "transport/socket.h"

namespace ringops {

class Network;

/// A pair of ranks has a link for collectives, and one in each direction for messages. A TCP
/// connection that is closed with bytes unread is reset, which drops what it has yet to deliver. A
/// sender never has any to read, so its messages outlive it.
enum class Lane { collectives, outgoing, incoming };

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
  Link* link(int peer, Lane lane = Lane::collectives) const {
    return links_[index_of(peer, lane)].load(std::memory_order_acquire);
  }

  /// Has the collectives' link to `peer` made, and waits for it for at most `limit`.
  virtual void await_link(int peer, std::chrono::nanoseconds limit) = 0;

  /// Has a link for messages made. An incoming one may appear only once the peer sends, but does so
  /// before any send on it is finished.
  virtual void request_link(int peer, Lane lane) = 0;

  /// How many incoming links there are.
  int sender_count() const { return sender_count_; }

  /// Signalled when a link for messages is made.
  const Wakeup& wakeup() const { return wakeup_; }

  /// Whether notes are delivered, and links found, only by calls of attend().
  virtual bool is_polled() const { return false; }
  virtual void attend() {}

  /// The name of the transport that carries data to `peer`.
  virtual std::string transport_to(int peer) const = 0;

  virtual std::unique_ptr<PendingNetwork> prepare_split() = 0;

 protected:
  Network(int rank, int size, const Geometry& geometry)
      : status_(rank, size, *this), geometry_(geometry), links_(3 * size), owned_(3 * size) {}

  void install(int peer, std::unique_ptr<Link> link, Lane lane = Lane::collectives) {
    const size_t index = index_of(peer, lane);
    owned_[index] = std::move(link);
    links_[index] = owned_[index].get();
    if (lane == Lane::incoming) ++sender_count_;
    if (lane != Lane::collectives) wakeup_.signal();
  }

 private:
  static size_t index_of(int peer, Lane lane) { return 3 * peer + int(lane); }

  GroupStatus status_;
  const Geometry geometry_;
  std::vector<std::atomic<Link*>> links_;
  std::vector<std::unique_ptr<Link>> owned_;
  std::atomic<int> sender_count_{0};
  const Wakeup wakeup_;
};

/// The network whose messages `transport` carries.
std::unique_ptr<Network> make_transport_network(std::shared_ptr<Transport> transport);

}  // namespace ringops
