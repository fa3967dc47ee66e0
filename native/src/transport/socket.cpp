#include "transport/socket.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <set>

#include "core/system.h"
#include "transport/wire.h"

namespace ringops {
namespace {

struct OpenSockets {
  std::mutex mutex;
  std::set<int> descriptors;
};

// Never destroyed, since a group's thread may outlive static destructors.
OpenSockets& open_sockets() {
  static OpenSockets* const sockets = [] {
    pthread_atfork([] { open_sockets().mutex.lock(); }, [] { open_sockets().mutex.unlock(); },
                   [] {
                     for (int fd : std::exchange(open_sockets().descriptors, {})) close(fd);
                     open_sockets().mutex.unlock();
                   });
    return new OpenSockets;
  }();
  return *sockets;
}

struct Address {
  Address() = default;

  explicit Address(const Endpoint& endpoint) {
    any.sa_family = endpoint.family;
    if (endpoint.family == AF_INET) {
      v4.sin_port = htons(endpoint.port);
      std::memcpy(&v4.sin_addr, endpoint.address.data(), sizeof v4.sin_addr);
    } else if (endpoint.family == AF_INET6) {
      v6.sin6_port = htons(endpoint.port);
      std::memcpy(&v6.sin6_addr, endpoint.address.data(), sizeof v6.sin6_addr);
    } else if (endpoint.family == AF_UNIX) {
      const std::string name = "ringops-" + to_hex(pack(endpoint.address));
      length = offsetof(sockaddr_un, sun_path) + 1 + name.copy(local.sun_path + 1, name.size());
    } else {
      Reader::garbled();
    }
  }

  union {
    sockaddr_storage storage{};
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un local;
  };
  socklen_t length = sizeof storage;
};

// Connections inherit these from a listener.
int new_socket(int family) {
  const int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) throw_errno("open a socket");
  if (const int on = 1; family != AF_UNIX) {
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  }
  return fd;
}

}  // namespace

Endpoint Endpoint::from(const sockaddr& address) {
  Endpoint endpoint{address.sa_family};
  if (address.sa_family == AF_INET) {
    const auto& v4 = reinterpret_cast<const sockaddr_in&>(address);
    endpoint.port = ntohs(v4.sin_port);
    std::memcpy(endpoint.address.data(), &v4.sin_addr, sizeof v4.sin_addr);
  } else if (address.sa_family == AF_INET6) {
    const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
    endpoint.port = ntohs(v6.sin6_port);
    std::memcpy(endpoint.address.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
  }
  return endpoint;
}

bool Endpoint::is_local() const {
  if (family == AF_INET6) return std::memcmp(address.data(), &in6addr_loopback, 16) == 0;
  return family != AF_INET || address[0] == 127;
}

std::string Endpoint::describe() const {
  char digits[INET6_ADDRSTRLEN];
  if (!inet_ntop(family, address.data(), digits, sizeof digits)) return "a local socket";
  return family == AF_INET ? text(digits, ":", port) : text("[", digits, "]:", port);
}

template <typename Open>
Socket Socket::open_with(Open open) {
  OpenSockets& sockets = open_sockets();
  const std::lock_guard lock(sockets.mutex);
  Socket socket;
  socket.fd_ = open();
  if (socket) sockets.descriptors.insert(socket.fd_);
  return socket;
}

Socket::~Socket() {
  if (fd_ < 0) return;
  const int error = errno;
  OpenSockets& sockets = open_sockets();
  const std::lock_guard lock(sockets.mutex);
  if (sockets.descriptors.erase(fd_)) close(fd_);
  errno = error;
}

Socket Socket::listen(const Endpoint& endpoint) {
  const Address address(endpoint);
  const std::string action = "listen on " + endpoint.describe();
  Socket socket = open_with([&] { return new_socket(endpoint.family); });
  if (bind(socket.fd_, &address.any, address.length) != 0 || ::listen(socket.fd_, SOMAXCONN) != 0) {
    throw_errno(action);
  }
  return socket;
}

Socket Socket::dial(const Endpoint& endpoint) {
  const Address address(endpoint);
  Socket socket = open_with([&] { return new_socket(endpoint.family); });
  if (connect(socket.fd_, &address.any, address.length) != 0 && errno != EINPROGRESS) return {};
  // While nothing listens on a local port, the kernel may give the caller that very port.
  if (endpoint.family != AF_UNIX && socket.own_endpoint() == endpoint) {
    errno = ECONNREFUSED;
    return {};
  }
  return socket;
}

Socket Socket::accept() const {
  return open_with([&] { return accept4(fd_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK); });
}

pid_t Socket::peer_process() const {
  ucred peer{};
  socklen_t length = sizeof peer;
  getsockopt(fd_, SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return peer.pid;
}

Endpoint Socket::own_endpoint() const {
  Address address;
  if (getsockname(fd_, &address.any, &address.length) != 0) throw_errno("read a socket's address");
  return Endpoint::from(address.any);
}

bool would_block() { return errno == EAGAIN || errno == EINTR; }

void allow_sockets(int count) {
  constexpr rlim_t kUsualLimit = 1024;
  rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kUsualLimit + count) return;
  limit.rlim_cur = std::min(limit.rlim_max, kUsualLimit + count);
  setrlimit(RLIMIT_NOFILE, &limit);
}

Wakeup::Wakeup() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!fd_) throw_errno("create an eventfd");
}

void Wakeup::signal() const { eventfd_write(fd_.get(), 1); }

void Wakeup::clear() const {
  eventfd_t signals;
  eventfd_read(fd_.get(), &signals);
}

void Poller::wait(std::chrono::nanoseconds limit) {
  const timespec timeout{limit.count() / 1'000'000'000, limit.count() % 1'000'000'000};
  ppoll(events_.data(), events_.size(), limit.count() < 0 ? nullptr : &timeout, nullptr);
  for (const pollfd& event : events_) {
    if (event.revents) ready_.push_back(event.fd);
  }
  std::sort(ready_.begin(), ready_.end());
}

bool Poller::ready(int fd) const { return std::binary_search(ready_.begin(), ready_.end(), fd); }

}  // namespace ringops
