#include "rendezvous/handoff.h"

#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "core/text.h"

namespace ringops {
namespace {

constexpr char kPrefix[] = "ringops-";

struct Address : sockaddr_un {
  explicit Address(const std::string& name) : sockaddr_un{AF_UNIX, {}} {
    length = offsetof(sockaddr_un, sun_path) + 1 + name.copy(sun_path + 1, sizeof sun_path - 1);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(this); }

  socklen_t length;
};

/// A one-byte message with room for one descriptor.
struct Envelope : msghdr {
  Envelope() : msghdr{} {
    msg_iov = &part;
    msg_iovlen = 1;
    msg_control = control;
    msg_controllen = sizeof control;
  }

  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
};

Descriptor open_socket() {
  const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) throw_errno("open a socket");
  return Descriptor(fd);
}

bool readable(const Descriptor& socket, std::chrono::milliseconds patience) {
  pollfd event{socket.get(), POLLIN, 0};
  return poll(&event, 1, patience.count()) == 1;
}

bool same_user(const Descriptor& socket) {
  ucred peer;
  socklen_t length = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
         peer.uid == geteuid();
}

}  // namespace

Giver::Giver() : listener_(open_socket()) {
  uint64_t random[2];
  if (getrandom(random, sizeof random, 0) != sizeof random) throw_errno("get random bytes");
  name_ = text(kPrefix, random[0], "-", random[1]);
  const Address address(name_);
  if (bind(listener_.get(), address.get(), address.length) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    throw_errno("listen for the other ranks");
  }
}

void Giver::serve(const Descriptor& gift, std::chrono::milliseconds patience) {
  if (!readable(listener_, patience)) return;
  const Descriptor guest(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!guest || !same_user(guest)) return;

  Envelope envelope;
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  const int fd = gift.get();
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  sendmsg(guest.get(), &envelope, MSG_NOSIGNAL);  // A guest that gets nothing asks again.
}

void Taker::ask(const std::string& name) {
  if (socket_ && name == name_) return;
  name_ = name;
  socket_ = Descriptor();
  // The name comes from a store, which must not be able to point this process at other services.
  if (name.rfind(kPrefix, 0) != 0) return;
  const Address address(name);
  Descriptor socket = open_socket();
  if (connect(socket.get(), address.get(), address.length) == 0 && same_user(socket)) {
    socket_ = std::move(socket);
  }
}

Descriptor Taker::take(std::chrono::milliseconds patience) {
  if (!readable(socket_, patience)) return Descriptor();
  const Descriptor socket = std::move(socket_);
  Envelope envelope;
  if (recvmsg(socket.get(), &envelope, MSG_CMSG_CLOEXEC) != 1) return Descriptor();
  const cmsghdr* rights = CMSG_FIRSTHDR(&envelope);
  if (!rights || rights->cmsg_type != SCM_RIGHTS) return Descriptor();
  int fd;
  std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return Descriptor(fd);
}

}  // namespace ringops
