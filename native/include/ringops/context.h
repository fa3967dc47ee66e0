// One rank's membership of a group.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "ringops/transport.h"

namespace ringops {

namespace detail {
class Exchange;
}

/// A group as one rank sees it. Every rank makes the same collective calls in the same order, one
/// at a time. It belongs to the process that made it, and a forked child cannot use it.
class Context {
 public:
  /// A group of one.
  Context();

  /// The group that `transport` connects. A wait that lasts `timeout` throws CollectiveTimeout.
  Context(std::shared_ptr<Transport> transport, std::chrono::milliseconds timeout);

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Tells the other ranks that this one will not make the call they expect: they throw
  /// PeerLostError, quoting `reason`. The first fault stands, and a group of one is unaffected.
  void abandon(const std::string& reason);

  /// Leaves the group and frees its memory. Ranks still finishing the last call are unaffected.
  void close();

 private:
  friend class detail::Exchange;

  const int rank_;
  const int size_;
  const std::chrono::milliseconds timeout_;
  const uint64_t fork_count_;

  std::mutex mutex_;  // Guards the rest, and is never held while waiting.
  std::shared_ptr<Transport> transport_;
  std::optional<Fault> fault_;
  uint64_t finished_ = 0;
  bool busy_ = false;
  bool closed_ = false;
};

}  // namespace ringops
