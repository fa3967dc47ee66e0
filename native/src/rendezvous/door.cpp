#include "rendezvous/door.h"

#include <cerrno>

namespace ringops {
namespace {

using namespace std::chrono_literals;

// Strangers can hold only so many descriptors, for so long. A rank that is sent away with them
// calls again, but has time for its handshake first however many arrive.
constexpr size_t kMostStrangers = 128;
constexpr auto kShortestVisit = 100ms;
constexpr auto kLongestVisit = 10s;

}  // namespace

Endpoint Door::listen(const Endpoint& endpoint) {
  const Socket& listener = listeners_.emplace_back(Socket::listen(endpoint));
  return endpoint.with_port(listener.own_endpoint().port);
}

bool Door::watch(Poller& poller) const {
  const bool shut = Clock::now() < shut_until_;
  for (const Socket& listener : listeners_) poller.add({shut ? -1 : listener.get(), POLLIN, 0});
  for (const Visitor& visitor : visitors_) poller.add(visitor.connection.event());
  return shut || !visitors_.empty();
}

void Door::take_in(const Socket& listener, Clock::time_point now) {
  for (;;) {
    const bool full = visitors_.size() >= ranks_ + kMostStrangers;
    if (full && now < visitors_.front().arrived + kShortestVisit) break;
    Socket socket = listener.accept();
    if (!socket && (errno == EMFILE || errno == ENFILE)) break;
    if (!socket) return;
    if (full) visitors_.pop_front();
    visitors_.push_back({Connection::answer(std::move(socket), key_), now});
  }
  shut_until_ = now + kShortestVisit;
}

std::vector<Connection> Door::admit(const Poller& poller) {
  const Clock::time_point now = Clock::now();
  std::vector<Connection> admitted;
  for (Visitor& visitor : std::exchange(visitors_, {})) {
    Connection& connection = visitor.connection;
    if (poller.ready(connection.socket().get())) connection.advance();
    if (connection.is_open() || connection.hung_up()) {
      admitted.push_back(std::move(connection));
    } else if (!connection.has_ended() && now < visitor.arrived + kLongestVisit) {
      visitors_.push_back(std::move(visitor));
    }
  }
  for (const Socket& listener : listeners_) {
    if (poller.ready(listener.get())) take_in(listener, now);
  }
  return admitted;
}

}  // namespace ringops
