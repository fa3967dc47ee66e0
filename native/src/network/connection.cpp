#include "network/connection.h"

#include <algorithm>
#include <cerrno>

#include "transport/wire.h"

namespace ringops {
namespace {

// The last byte is the protocol's version, which any change to what ranks send must raise.
constexpr std::array<char, 8> kMagic{'r', 'i', 'n', 'g', 'o', 'p', 's', 2};

// In place of the listener's proof. It tells a wrong secret from a caller that was crowded out.
constexpr char kRefusal[] = "no";

constexpr size_t kLongestNote = 1 << 20;

/// A message with room for one descriptor.
struct SocketMessage : msghdr {
  SocketMessage(char* data, size_t bytes) : msghdr{}, part{data, bytes} {
    msg_iov = &part;
    msg_iovlen = 1;
  }

  cmsghdr* make_room() {
    msg_control = control;
    msg_controllen = sizeof control;
    return CMSG_FIRSTHDR(this);
  }

  iovec part;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
};

Connection::Failure failure_for(int error) {
  using Failure = Connection::Failure;
  return error == ECONNREFUSED ? Failure::nobody_listens : Failure::unreachable;
}

}  // namespace

Connection::Connection(Socket socket, Key key, State state)
    : socket_(std::move(socket)), key_(std::move(key)), state_(state) {}

Connection Connection::dial(const Endpoint& endpoint, Key key, int own_rank, int peer,
                            Purpose purpose) {
  Connection connection(Socket::dial(endpoint), std::move(key), State::challenge);
  if (!connection.socket_) connection.end(failure_for(errno));
  connection.dialled_ = true;
  connection.peer_ = peer;
  connection.purpose_ = purpose;
  connection.greeting_ = {own_rank, purpose, random_nonce()};
  return connection;
}

Connection Connection::answer(Socket socket, Key key) {
  Connection connection(std::move(socket), std::move(key), State::greeting);
  connection.challenge_ = random_nonce();
  connection.write_handshake(pack(kMagic, connection.challenge_));
  return connection;
}

pollfd Connection::event() const {
  return {socket_.get(), short(is_open() && has_unsent() ? POLLIN | POLLOUT : POLLIN), 0};
}

void Connection::advance() {
  if (!is_open() && !has_ended()) shake_hands();
  if (!is_open() || purpose_ == Purpose::data || purpose_ == Purpose::messages) return;
  write_notes();
  read_notes();
}

void Connection::end(Failure failure) {
  state_ = State::ended;
  failure_ = failure;
  socket_ = Socket();
}

Digest Connection::proof_of(char role) const {
  return hmac_sha256(key_.secret, pack(kMagic, role, key_.listener, challenge_, greeting_));
}

bool Connection::read_exactly(size_t bytes) {
  char buffer[sizeof(Greeting) + sizeof(Digest)];
  const ssize_t got = recv(socket_.get(), buffer, bytes - inbox_.size(), 0);
  if (got > 0) {
    inbox_.append(buffer, got);
  } else if (got == 0 && state_ == State::proof && inbox_ == kRefusal) {
    end(Failure::secret_refused);
  } else if (got == 0 || !would_block()) {
    end(failure_for(got == 0 ? 0 : errno));
  }
  return inbox_.size() == bytes;
}

// A new socket always has room for these few bytes.
void Connection::write_handshake(const std::string& bytes) {
  inbox_.clear();
  if (send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) != ssize_t(bytes.size())) {
    end(Failure::unreachable);
  }
}

void Connection::shake_hands() {
  if (state_ == State::challenge && read_exactly(sizeof kMagic + sizeof(Nonce))) {
    Reader reader(inbox_);
    if (const auto magic = reader.get<std::array<char, 8>>(); magic != kMagic) {
      const bool ours = std::equal(magic.begin(), magic.end() - 1, kMagic.begin());
      return end(ours ? Failure::other_version : Failure::not_a_rank);
    }
    challenge_ = reader.get<Nonce>();
    state_ = State::proof;
    write_handshake(pack(greeting_, proof_of('C')));
  } else if (state_ == State::greeting && read_exactly(sizeof(Greeting) + sizeof(Digest))) {
    Reader reader(inbox_);
    greeting_ = reader.get<Greeting>();
    if (!same_digest(reader.get<Digest>(), proof_of('C'))) {
      write_handshake(kRefusal);
      return end(Failure::secret_refused);
    }
    peer_ = greeting_.rank;
    purpose_ = greeting_.purpose;
    state_ = State::open;
    write_handshake(pack(proof_of('L')));
  } else if (state_ == State::proof && read_exactly(sizeof(Digest))) {
    if (!same_digest(Reader(inbox_).get<Digest>(), proof_of('L'))) return end(Failure::not_a_rank);
    inbox_.clear();
    state_ = State::open;
  }
}

void Connection::post(const std::string& note, Descriptor descriptor) {
  outbox_ += pack(note);
  if (descriptor) descriptor_ = std::move(descriptor);
  if (is_open()) write_notes();
}

// A failed write ends nothing: the notes that came before the break are still to be read.
void Connection::write_notes() {
  if (outbox_.empty()) return;
  SocketMessage message(outbox_.data(), outbox_.size());
  if (const int fd = descriptor_.get(); descriptor_) {
    cmsghdr* rights = message.make_room();
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  }
  const ssize_t sent = sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
  if (sent < 0 && errno == ETOOMANYREFS) throw_errno("pass shared memory to another rank");
  if (sent < 0 && would_block()) return;
  outbox_.erase(0, sent < 0 ? outbox_.size() : sent);
  descriptor_ = Descriptor();
}

void Connection::read_notes() {
  char buffer[4096];
  while (inbox_.size() < 2 * kLongestNote) {
    SocketMessage message(buffer, sizeof buffer);
    message.make_room();
    const ssize_t got = recvmsg(socket_.get(), &message, MSG_CMSG_CLOEXEC);
    if (got < 0 && would_block()) return;
    if (got <= 0) {
      hung_up_ = got == 0 || errno == ECONNRESET;
      return end(hung_up_ ? Failure::none : Failure::unreachable);
    }
    inbox_.append(buffer, got);
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message);
        rights && rights->cmsg_type == SCM_RIGHTS) {
      int fd;
      std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
      received_ = Descriptor(fd);
    }
  }
}

std::optional<std::string> Connection::next_note() {
  if (!(is_open() || hung_up_) || inbox_.size() < sizeof(uint32_t)) return std::nullopt;
  const size_t length = Reader(inbox_).get<uint32_t>();
  if (length > kLongestNote) {
    inbox_.clear();
    end(Failure::not_a_rank);
  }
  if (inbox_.size() < sizeof(uint32_t) + length) return std::nullopt;
  std::string note = inbox_.substr(sizeof(uint32_t), length);
  inbox_.erase(0, sizeof(uint32_t) + length);
  return note;
}

}  // namespace ringops
