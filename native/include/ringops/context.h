// One rank's membership of a group.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace ringops {

namespace detail {
struct GroupState;
}

/// A group as one rank sees it; join.h makes one. Every rank makes the same collective calls in the
/// same order. It belongs to the process that made it: a forked child cannot use it.
class Context {
 public:
  /// A group of one.
  Context();

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  int rank() const;
  int size() const;

  /// What carries data to `peer`: "shm", "tcp", the name of a Transport, or "self".
  std::string transport_to(int peer) const;

  /// A collective that gives each rank the group of those with its `color`, ordered by `key` and
  /// then by rank; or null, if it has no color. The new groups work, fail and close on their own.
  std::shared_ptr<Context> split(std::optional<int64_t> color, int64_t key = 0);

  /// Tells the other ranks that this one will not make the call they expect: they throw
  /// PeerLostError, quoting `reason`. The first fault stands, and a group of one is unaffected.
  void abandon(const std::string& reason);

  /// Stands for a call that this rank cannot make, for `reason`. If every rank refuses that call,
  /// the group goes on. Those that make it throw PeerLostError. `message` says that it was a send
  /// or a receive. The library itself refuses a call when it throws ArgumentError or DTypeError.
  void refuse(const std::string& reason, bool message = false);

  /// Changes how long any wait for another rank may last.
  void set_timeout(std::chrono::milliseconds timeout);

  /// Gives the collectives a timeout of their own, or with zero, the group's again.
  void set_collective_timeout(std::chrono::milliseconds timeout);

  /// Leaves the group and frees its memory. Ranks still finishing the last call are unaffected.
  /// Sends that were started are finished first, unless they stall for a second. Any other request
  /// fails, as does a call that another thread is waiting in.
  void close();

 private:
  friend struct detail::GroupState;

  std::shared_ptr<detail::GroupState> state_;
};

}  // namespace ringops
