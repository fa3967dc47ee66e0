#include "network/listener.h"

#include <cerrno>

namespace ringops {
namespace {

using namespace std::chrono_literals;

// Strangers can hold only so many descriptors, for so long. A rank that is sent away with them
// calls again, but has time for its handshake first however many arrive.
constexpr size_t kMostStrangers = 128;
constexpr auto kShortestHandshake = 100ms;
constexpr auto kLongestHandshake = 10s;

}  // namespace

Endpoint Listener::listen(const Endpoint& endpoint) {
  const Socket& listener = listeners_.emplace_back(Socket::listen(endpoint));
  return endpoint.with_port(listener.own_endpoint().port);
}

bool Listener::watch(Poller& poller) const {
  const bool paused = Clock::now() < paused_until_;
  for (const Socket& listener : listeners_) poller.add({paused ? -1 : listener.get(), POLLIN, 0});
  for (const Handshake& handshake : handshakes_) poller.add(handshake.connection.event());
  return paused || !handshakes_.empty();
}

void Listener::take_in(const Socket& listener, Clock::time_point now) {
  for (;;) {
    const bool full = handshakes_.size() >= ranks_ + kMostStrangers;
    if (full && now < handshakes_.front().arrived + kShortestHandshake) break;
    Socket socket = listener.accept();
    if (!socket && (errno == EMFILE || errno == ENFILE)) break;
    if (!socket) return;
    if (full) handshakes_.pop_front();
    handshakes_.push_back({Connection::answer(std::move(socket), key_), now});
  }
  paused_until_ = now + kShortestHandshake;
}

std::vector<Connection> Listener::admit(const Poller& poller) {
  const Clock::time_point now = Clock::now();
  std::vector<Connection> admitted;
  for (Handshake& handshake : std::exchange(handshakes_, {})) {
    Connection& connection = handshake.connection;
    if (poller.ready(connection.socket().get())) connection.advance();
    if (connection.is_open() || connection.hung_up()) {
      admitted.push_back(std::move(connection));
    } else if (!connection.has_ended() && now < handshake.arrived + kLongestHandshake) {
      handshakes_.push_back(std::move(handshake));
    }
  }
  for (const Socket& listener : listeners_) {
    if (poller.ready(listener.get())) take_in(listener, now);
  }
  return admitted;
}

}  // namespace ringops
