#include "rendezvous/door.h"

#include <algorithm>

namespace ringops {
namespace {

// Strangers can hold only so many descriptors, for so long. A rank that is sent away with them
// calls again.
constexpr size_t kMostVisitors = 128;
constexpr std::chrono::seconds kLongestVisit{10};

// Taking in only some at a time gives each visitor several turns before it can be crowded out.
constexpr size_t kArrivalsAtOnce = 16;

}  // namespace

Endpoint Door::listen(const Endpoint& endpoint) {
  const Socket& listener = listeners_.emplace_back(Socket::listen(endpoint));
  return endpoint.with_port(listener.own_endpoint().port);
}

void Door::watch(Poller& poller) const {
  for (const Socket& listener : listeners_) poller.add({listener.get(), POLLIN, 0});
  for (const Visitor& visitor : visitors_) poller.add(visitor.connection.event());
}

std::vector<Connection> Door::admit(const Poller& poller) {
  const Clock::time_point now = Clock::now();
  std::vector<Connection> admitted;
  for (Visitor& visitor : std::exchange(visitors_, {})) {
    Connection& connection = visitor.connection;
    if (poller.ready(connection.socket().get())) connection.advance();
    if (connection.is_open() || connection.hung_up()) {
      admitted.push_back(std::move(connection));
    } else if (!connection.has_ended() && now < visitor.deadline) {
      visitors_.push_back(std::move(visitor));
    }
  }
  for (const Socket& listener : listeners_) {
    for (size_t taken = 0; taken < kArrivalsAtOnce && poller.ready(listener.get()); ++taken) {
      Socket socket = listener.accept();
      if (!socket) break;
      if (visitors_.size() == kMostVisitors) visitors_.pop_front();
      visitors_.push_back({Connection::answer(std::move(socket), key_), now + kLongestVisit});
    }
  }
  return admitted;
}

}  // namespace ringops
