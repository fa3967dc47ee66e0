#pragma once

#include <optional>

#include "collectives/function_ref.h"
#include "collectives/group_state.h"
#include "collectives/span.h"

namespace ringops {

/// One collective's use of its group: the links, with waits that end in data or an exception, and
/// with every message checked against this rank's own call.
class Exchange {
 public:
  /// The caller has the group's turn. Throws if the group has been closed or has failed. Fills in
  /// the sequence.
  Exchange(detail::GroupState& group, const Call& call);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  int rank() const { return group_.rank; }
  int size() const { return group_.size; }
  const Geometry& geometry() const { return network_->geometry(); }
  detail::GroupState& group() const { return group_; }

  /// The rank `steps` places on round the ring, for -size() <= steps <= size().
  int neighbour(int steps) const {
    const int place = rank() + steps;
    return place < 0 ? place + size() : place >= size() ? place - size() : place;
  }

  /// One of two buffers, each as long as a message.
  char* scratch(int index);

  char* reserve(int peer, size_t bytes);
  bool prefers_streaming(int peer) const { return network_->link(peer)->prefers_streaming(); }
  pid_t process_of(int peer) const { return network_->link(peer)->peer_process(); }
  void commit(int peer, size_t bytes);
  void send(int peer, const Span& data);

  /// The next message's data, valid until it is released.
  const char* receive(int peer, size_t bytes);
  void release(int peer);
  void receive_into(int peer, const Span& place, bool bypass_cache = false);

  /// Waits until this rank owes the others nothing more for this call, and records that.
  void finish();

 private:
  using Attempt = FunctionRef<bool(Link&)>;

  template <typename Try>
  Link& persist(int peer, Need need, Try attempt);
  void await_message(int peer, size_t bytes);
  void note_sent(int peer, Link& link);

  // In waiting.cpp.
  void wait(int peer, Need need, Attempt attempt);
  bool spin(int peer, Attempt attempt);
  void sleep(int peer, Need need, std::chrono::nanoseconds limit);
  void flush_others();
  void look_up();
  [[noreturn]] void fail(const Fault& fault);

  detail::GroupState& group_;
  Network* network_;
  Call call_;
  unsigned messages_ = 0;
  std::optional<Clock::time_point> last_look_;
};

}  // namespace ringops
