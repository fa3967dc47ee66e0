// Non-blocking stream sockets, over TCP or in Linux's abstract namespace, which leaves no files.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/system.h"

namespace ringops {

/// Where a socket listens, in a form that can be sent. No family means nowhere.
struct Endpoint {
  uint16_t family = AF_UNSPEC;
  uint16_t port = 0;
  std::array<uint8_t, 16> address{};  // For AF_UNIX, the random part of the name.

  static Endpoint from(const sockaddr& address);

  explicit operator bool() const { return family != AF_UNSPEC; }
  bool operator==(const Endpoint& other) const {
    return family == other.family && port == other.port && address == other.address;
  }

  /// Whether only this host can reach it.
  bool is_local() const;
  Endpoint with_port(uint16_t other) const { return {family, other, address}; }
  std::string describe() const;
};

/// Owns a socket. A forked child gets none of them: its copy would keep a dead rank's connections
/// open, and so hide the death.
class Socket {
 public:
  Socket() = default;
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket();

  /// Port 0 takes a free one.
  static Socket listen(const Endpoint& endpoint);

  /// Starts to connect. If that fails at once there is no socket, and errno says why.
  static Socket dial(const Endpoint& endpoint);

  /// The next caller. If there is none, errno says why.
  Socket accept() const;

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  Endpoint own_endpoint() const;

  /// For a local one: the process at the other end, or 0 if that is not in this PID namespace.
  pid_t peer_process() const;

 private:
  template <typename Open>
  static Socket open_with(Open open);

  int fd_ = -1;
};

/// Whether a failed read or write only has to be tried again.
bool would_block();

/// Raises the soft limit on open files, as far as it may go, to leave room for `count` more.
void allow_sockets(int count);

/// Ends another thread's wait in a Poller.
class Wakeup {
 public:
  Wakeup();

  pollfd event() const { return {fd_.get(), POLLIN, 0}; }
  void signal() const;
  void clear() const;

 private:
  Descriptor fd_;
};

/// One wait on several descriptors.
class Poller {
 public:
  void add(const pollfd& event) { events_.push_back(event); }

  /// A negative limit means none.
  void wait(std::chrono::nanoseconds limit);
  bool ready(int fd) const;

 private:
  std::vector<pollfd> events_;
  std::vector<int> ready_;
};

}  // namespace ringops
