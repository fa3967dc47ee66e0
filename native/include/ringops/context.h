// One rank's group of a group.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace ringops {

namespace detail {
struct GroupState;
}

/// A group as one rank sees it; join.h makes one. Every rank makes the same collective calls in the
/// same order, one at a time. It belongs to the process that made it: a forked child cannot use it.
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

  /// Leaves the group and frees its memory. Ranks still finishing the last call are unaffected. A
  /// call that another thread is waiting in throws.
  void close();

 private:
  friend struct detail::GroupState;

  std::unique_ptr<detail::GroupState> state_;
};

}  // namespace ringops
