#pragma once

#include <chrono>
#include <memory>

#include "ringops/context.h"

namespace ringops::detail {

/// One collective call's use of a Context: the transport, with waits that end in data or an
/// exception, and with every message checked against this rank's own call.
class Exchange {
 public:
  /// Throws if the group is closed, has failed, or is in another call. Fills in the sequence.
  Exchange(Context& context, const Call& call);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  int rank() const { return context_.rank(); }
  int size() const { return context_.size(); }
  size_t message_bytes() const { return transport_->message_bytes(); }
  int channel_depth() const { return transport_->channel_depth(); }

  /// The rank `steps` places on round the ring, for -size() <= steps <= size().
  int neighbour(int steps) const { return (rank() + size() + steps) % size(); }

  char* reserve(int peer);
  void send(int peer, size_t bytes) { transport_->send(peer, call_, bytes); }
  const char* receive(int peer, size_t bytes);
  void release(int peer) { transport_->release(peer); }

  /// Records that this rank owes the others nothing more for this call.
  void finish();

 private:
  template <typename Attempt>
  void persist(int peer, Attempt attempt);
  [[noreturn]] void fail(const Fault& fault);

  Context& context_;
  Call call_;
  std::shared_ptr<Transport> transport_;  // Keeps the memory mapped if another thread closes.
  const std::chrono::nanoseconds slice_;
};

}  // namespace ringops::detail
