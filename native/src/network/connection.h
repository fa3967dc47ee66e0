// A connection between two ranks: first each proves the job's secret, then they exchange notes.
//
// The listener sends a random challenge. The caller answers with who it is, a challenge of its own,
// and an HMAC of all that. Only then does the listener send its own HMAC, so a stranger learns
// nothing to guess the secret from. These three messages have fixed sizes, and no other byte is
// read until they have passed.
#pragma once

#include <optional>
#include <string>

#include "core/system.h"
#include "network/crypto.h"
#include "transport/socket.h"

namespace ringops {

enum class Purpose : int32_t {
  join,
  notes,
  data,             // The collectives' link over TCP.
  messages,         // The caller's messages over TCP.
  shared_messages,  // The listener passes shared memory for them, and then it carries wake-ups.
};

/// What a caller must know. `listener` names one listener, so a proof is of no use at another.
struct Key {
  std::string secret;
  Nonce listener{};
};

class Connection {
 public:
  enum class State { challenge, greeting, proof, open, ended };

  /// How far a caller got, if it ended before it was open.
  enum class Failure {
    none,
    unreachable,
    nobody_listens,
    not_a_rank,
    other_version,
    secret_refused
  };

  static Connection dial(const Endpoint& endpoint, Key key, int own_rank, int peer,
                         Purpose purpose);
  static Connection answer(Socket socket, Key key);

  State state() const { return state_; }
  bool is_open() const { return state_ == State::open; }
  bool has_ended() const { return state_ == State::ended; }
  Failure failure() const { return failure_; }

  /// Whether it was open, and then the other side closed it or died.
  bool hung_up() const { return hung_up_; }

  /// For one that was answered, these are known once it is open.
  int peer() const { return peer_; }
  Purpose purpose() const { return purpose_; }

  bool was_dialled() const { return dialled_; }

  const Socket& socket() const { return socket_; }
  pollfd event() const;

  /// Reads and writes what it can. One for data or messages stops reading when it opens.
  void advance();

  /// Sends a note, now or once the connection is open. A descriptor arrives with it or before it.
  void post(const std::string& note, Descriptor descriptor = Descriptor());
  bool has_unsent() const { return !outbox_.empty() && !has_ended(); }

  /// The oldest whole note. Those that came before the end can still be read.
  std::optional<std::string> next_note();
  Descriptor take_descriptor() { return std::move(received_); }
  Socket take_socket() { return std::move(socket_); }

 private:
  struct Greeting {
    int32_t rank;
    Purpose purpose;
    Nonce nonce;
  };

  Connection(Socket socket, Key key, State state);

  void shake_hands();
  bool read_exactly(size_t bytes);
  void write_handshake(const std::string& bytes);
  Digest proof_of(char role) const;
  void read_notes();
  void write_notes();
  void end(Failure failure);

  Socket socket_;
  Key key_;
  State state_;
  Failure failure_ = Failure::none;
  bool hung_up_ = false;
  bool dialled_ = false;
  int peer_ = -1;
  Purpose purpose_ = Purpose::join;
  Nonce challenge_{};
  Greeting greeting_{};
  std::string inbox_;
  std::string outbox_;
  Descriptor descriptor_;
  Descriptor received_;
};

}  // namespace ringops
