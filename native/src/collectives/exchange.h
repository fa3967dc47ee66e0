#pragma once

#include <optional>

#include "collectives/function_ref.h"
#include "collectives/group_state.h"
#include "collectives/span.h"

namespace ringops {

/// One call's use of a Context: the links, with waits that end in data or an exception, and with
/// every message checked against this rank's own call.
class Exchange {
 public:
  /// Throws if the group is closed, has failed, or is in another call. Fills in the sequence.
  Exchange(Context& context, const Call& call);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { group_.leave(); }

  int rank() const { return group_.rank; }
  int size() const { return group_.size; }
  const Geometry& geometry() const { return network_->geometry(); }
  Mailbox& mailbox() { return group_.mailbox; }

  /// The rank `steps` places on round the ring, for -size() <= steps <= size().
  int neighbour(int steps) const {
    const int place = rank() + steps;
    return place < 0 ? place + size() : place >= size() ? place - size() : place;
  }

  /// One of two buffers, each as long as a message.
  char* scratch(int index);

  char* reserve(int peer, size_t bytes);
  bool prefers_streaming(int peer) const { return network_->link(peer)->prefers_streaming(); }
  void commit(int peer, size_t bytes);
  void send(int peer, const Span& data);

  /// The next message's data, valid until it is released.
  const char* receive(int peer, size_t bytes);
  void release(int peer);
  void receive_into(int peer, const Span& place, bool bypass_cache = false);

  /// Whether receiving from `peer` would now give data or an exception, without a wait for it.
  bool poll(int peer);

  /// Throws MismatchError unless `peer` sent that for this very call.
  void check(int peer, const Envelope& envelope, size_t bytes);

  /// Throws PeerLostError if `peer` is known to have gone.
  void require_present(int peer);

  /// Waits until this rank owes the others nothing more for this call, and records that.
  void finish();

 private:
  using Attempt = FunctionRef<bool(Link&)>;

  template <typename Try>
  Link& persist(int peer, Need need, Try attempt);
  const Envelope* next_envelope(int peer, Link& link);
  void await_message(int peer, size_t bytes);
  bool has_departed(int peer) const;
  void note_sent(int peer, Link& link);

  // In waiting.cpp.
  void wait(int peer, Need need, Attempt attempt);
  bool spin(int peer, Need need, Attempt attempt);
  void sleep(int peer, Need need, std::chrono::nanoseconds limit);
  void flush_others();
  bool collect_mail(int awaited, Need need);
  void look_up();
  [[noreturn]] void fail(const Fault& fault);

  detail::GroupState& group_;
  Network* network_;
  Call call_;
  uint64_t sequence_ = 0;  // Of this collective, or of the next one.
  unsigned messages_ = 0;
  std::optional<Clock::time_point> last_look_;
};

}  // namespace ringops
