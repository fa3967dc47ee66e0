// A thread keeps the rank's listener and its connections for notes, so that it answers questions
// and passes on news whatever the program is doing. Data never goes through that thread.
//
// Each rank is always connected to its *neighbours*, which are 1, 2, 4, ... places away on either
// side. News floods over those connections, and the end of one is how a death is seen. Every other
// connection, and every link, is made when it is first needed. The lower rank of a pair makes their
// link for collectives, and the higher one asks it to. A sender makes its link for messages.
#include "network/socket_network.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <map>
#include <set>
#include <thread>

#include "core/interrupt.h"
#include "transport/shm_link.h"
#include "transport/tcp_link.h"
#include "transport/wire.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

constexpr auto kRedial = 20ms;

// How long a rank waits for its lower neighbours' calls before it calls them.
constexpr auto kFirstCall = 500ms;

// A closed listener means that its rank has gone. Waiting lets the reason arrive first.
constexpr auto kRefusalGrace = 200ms;

// The first byte of each note.
constexpr char kForStatus = 'b', kWantLink = 'w', kSharedMemory = 'm';

bool shares_memory(const PeerAddress& a, const PeerAddress& b, bool tcp_only) {
  return !tcp_only && a.host == b.host;
}

// Shared memory is fastest in pieces that stay in the cache, and TCP in few system calls. A slot is
// written twice as fast once it has left its reader's own cache, so small groups get long channels.
Geometry geometry_for(const std::vector<PeerAddress>& addresses, bool tcp_only) {
  const auto near = [&](const PeerAddress& address) {
    return shares_memory(address, addresses[0], tcp_only);
  };
  if (!std::all_of(addresses.begin(), addresses.end(), near))
    return {256 << 10, 4, 4, 256 << 10, 64 << 10};
  const size_t slots = addresses.size() <= 3 ? 32 : addresses.size() <= 5 ? 16 : 8;
  return {64 << 10, 8, slots, 32 << 10, 16 << 10, true};
}

std::set<int> neighbours_of(int rank, int size) {
  std::set<int> ranks;
  for (int step = 1; step < size; step *= 2) {
    ranks.insert({(rank + step) % size, (rank + size - step) % size});
  }
  return ranks;
}

class Subnetwork final : public PendingNetwork {
 public:
  Subnetwork(const LocalEndpoints& parent, int size)
      : endpoints_(parent.listener.key().secret, parent.address.host, parent.address.tcp,
                   parent.tcp_only, size) {}

  std::string address() const override { return pack(endpoints_.address); }

  std::unique_ptr<Network> connect(int rank, const std::vector<int>&,
                                   const std::vector<std::string>& packed,
                                   std::chrono::milliseconds timeout) override {
    std::vector<PeerAddress> addresses;
    for (const std::string& address : packed)
      addresses.push_back(Reader(address).get<PeerAddress>());
    return make_socket_network(std::move(endpoints_), rank, std::move(addresses), timeout);
  }

 private:
  LocalEndpoints endpoints_;
};

class SocketNetwork final : public Network {
 public:
  SocketNetwork(LocalEndpoints endpoints, int rank, std::vector<PeerAddress> addresses)
      : Network(rank, addresses.size(), geometry_for(addresses, endpoints.tcp_only)),
        rank_(rank),
        addresses_(std::move(addresses)),
        endpoints_(std::move(endpoints)) {
    for (int peer : neighbours_of(rank, addresses_.size())) {
      if (peer > rank) peers_[peer].wants_notes = true;
    }
    thread_ = std::thread([this] { serve(); });
  }

  ~SocketNetwork() override {
    stopping_ = true;
    wake();
    thread_.join();
  }

  void await_neighbours(std::chrono::milliseconds timeout) {
    for (const Clock::time_point start = Clock::now();; check_interrupt()) {
      if (status().has_failed(0)) throw_fault(status().fault());
      std::set<int> missing = neighbours_of(rank_, addresses_.size());
      for (const Departure& departure : status().departures()) missing.erase(departure.rank);
      std::unique_lock lock(mutex_);
      const auto all_met = [&] {
        for (const auto& [peer, state] : peers_) {
          if (state.met) missing.erase(peer);
        }
        return missing.empty();
      };
      if (changed_.wait_for(lock, kWaitSlice, all_met)) return;
      // A lower rank that has not called by now may have died, which only calling it can show.
      for (int peer : missing) peers_[peer].wants_notes |= Clock::now() > start + kFirstCall;
      wake();
      lock.unlock();
      if (Clock::now() < start + timeout) continue;
      const std::string purpose = text("to connect; rank ", *missing.begin(), " listens on ",
                                       endpoint_of(*missing.begin()).describe(),
                                       ", and RINGOPS_INTERFACE picks the network");
      throw_fault(
          status().report(timed_out(0, {missing.begin(), missing.end()}, timeout, purpose)));
    }
  }

  void await_link(int peer, std::chrono::nanoseconds limit) override {
    std::unique_lock lock(mutex_);
    if (!std::exchange(peers_[peer].wants_link, true)) {
      if (peer < rank_) post(peer, {kWantLink});
      wake();
    }
    changed_.wait_for(lock, limit, [&] { return link(peer) != nullptr; });
  }

  void request_link(int peer, Lane lane) override {
    if (lane != Lane::outgoing) return;
    const std::lock_guard lock(mutex_);
    if (!std::exchange(peers_[peer].wants_to_send, true)) wake();
  }

  std::string transport_to(int peer) const override { return is_near(peer) ? "shm" : "tcp"; }

  std::unique_ptr<PendingNetwork> prepare_split() override {
    return std::make_unique<Subnetwork>(endpoints_, addresses_.size());
  }

 private:
  struct Peer {
    bool wants_notes = false;
    bool wants_link = false;
    bool wants_to_send = false;
    bool met = false;
    bool gone = false;
    std::vector<std::string> unsent;
    Clock::time_point next_call{};
    std::optional<Clock::time_point> refused_since;
  };

  /// A note for the GroupStatus, or if there is none, the end of that rank's process.
  struct News {
    int peer;
    std::optional<std::string> note;
  };

  bool is_near(int peer) const {
    return shares_memory(addresses_[rank_], addresses_[peer], endpoints_.tcp_only);
  }

  Endpoint endpoint_of(int peer) const {
    return is_near(peer) ? local_endpoint(addresses_[peer].listener) : addresses_[peer].tcp;
  }

  void wake() { thread_wakeup_.signal(); }

  void tell(int peer, const std::string& note) override {
    const std::lock_guard lock(mutex_);
    post(peer, kForStatus + note);
  }

  // It is written here, not by the thread, since the process may be about to exit.
  void spread(const std::string& note, bool) override {
    const std::lock_guard lock(mutex_);
    for (Connection& connection : connections_) {
      if (connection.purpose() == Purpose::notes) connection.post(kForStatus + note);
      if (connection.has_unsent()) wake();
    }
  }

  // The caller of each method from here to serve() holds the mutex.

  Connection* find(int peer, Purpose purpose, bool open) {
    for (Connection& connection : connections_) {
      if (connection.peer() == peer && connection.purpose() == purpose &&
          (open ? connection.is_open() : !connection.has_ended())) {
        return &connection;
      }
    }
    return nullptr;
  }

  void post(int peer, const std::string& note) {
    Connection* connection = find(peer, Purpose::notes, true);
    if (connection) {
      connection->post(note);
    } else {
      peers_[peer].wants_notes = true;
      peers_[peer].unsent.push_back(note);
    }
    if (!connection || connection->has_unsent()) wake();
  }

  /// Works towards what is wanted of one rank. Returns false if it has to try again later.
  bool pursue(int peer, Peer& state) {
    const bool owes_link = state.wants_link && peer > rank_ && !link(peer);
    if (Connection* notes = find(peer, Purpose::notes, true)) {
      for (const std::string& note : std::exchange(state.unsent, {})) notes->post(note);
      if (owes_link && is_near(peer)) {
        Descriptor memory = Segment::create(geometry());
        install(peer, make_shm_link(std::make_shared<Segment>(memory, geometry()), true, Socket(),
                                    notes->socket().peer_process()));
        notes->post({kSharedMemory}, std::move(memory));
      }
    }
    const std::pair<Purpose, bool> wishes[] = {
        {Purpose::notes, state.wants_notes || owes_link},
        {Purpose::data, owes_link && !is_near(peer)},
        {is_near(peer) ? Purpose::shared_messages : Purpose::messages,
         state.wants_to_send && !link(peer, Lane::outgoing)}};
    for (const auto& [purpose, wanted] : wishes) {
      if (!wanted || find(peer, purpose, false)) continue;
      if (Clock::now() < state.next_call) return false;
      const Key key{endpoints_.listener.key().secret, addresses_[peer].listener};
      connections_.push_back(Connection::dial(endpoint_of(peer), key, rank_, peer, purpose));
      if (connections_.back().has_ended()) wake();
    }
    return true;
  }

  void read_notes(Connection& connection, std::vector<News>& news) {
    const int peer = connection.peer();
    while (const std::optional<std::string> note = connection.next_note()) {
      const char kind = Reader(*note).get<char>();
      if (kind == kForStatus) news.push_back({peer, note->substr(1)});
      if (kind == kWantLink) peers_[peer].wants_link = true;
      if (kind == kSharedMemory && !link(peer)) {
        install(peer, make_shm_link(take_segment(connection), false, Socket(),
                                    connection.socket().peer_process()));
      }
    }
  }

  std::shared_ptr<Segment> take_segment(Connection& connection) {
    const Descriptor memory = connection.take_descriptor();
    if (!memory) reject<std::runtime_error>("cannot take shared memory: too many open files");
    return std::make_shared<Segment>(memory, geometry());
  }

  /// Makes the link that an open connection is for. Returns false if it needs more from the peer.
  bool make_link(Connection& connection) {
    const int peer = connection.peer();
    const Lane lane = connection.purpose() == Purpose::data ? Lane::collectives
                      : connection.was_dialled()            ? Lane::outgoing
                                                            : Lane::incoming;
    if (link(peer, lane)) return true;
    if (connection.purpose() != Purpose::shared_messages) {
      install(peer, make_tcp_link(connection.take_socket(), geometry()), lane);
      return true;
    }
    std::shared_ptr<Segment> segment;
    if (lane == Lane::incoming) {
      Descriptor memory = Segment::create(geometry());
      segment = std::make_shared<Segment>(memory, geometry());
      connection.post({kSharedMemory}, std::move(memory));
    } else {
      if (!connection.next_note()) return false;
      segment = take_segment(connection);
    }
    install(peer, make_shm_link(segment, lane == Lane::outgoing, connection.take_socket()), lane);
    return true;
  }

  /// Acts on a connection's state. Returns whether it is finished with.
  bool settle(Connection& connection, std::vector<News>& news) {
    const int peer = connection.peer();
    if (peer < 0 || peer >= int(addresses_.size()) || peer == rank_) return true;
    Peer& state = peers_[peer];
    if (connection.purpose() == Purpose::notes) {
      read_notes(connection, news);
    } else if (connection.is_open()) {
      return make_link(connection);
    }
    state.met |= connection.is_open() || connection.hung_up();
    if (!connection.has_ended()) return false;

    const Clock::time_point now = Clock::now();
    state.next_call = now + kRedial;
    if (connection.failure() != Connection::Failure::nobody_listens) {
      state.refused_since.reset();
    } else if (!state.refused_since) {
      state.refused_since = now;
    }
    const bool closed = state.refused_since && now - *state.refused_since > kRefusalGrace;
    if (connection.hung_up() || closed) {
      state.gone = true;
      news.push_back({peer, std::nullopt});
    }
    return true;
  }

  /// Returns how long the thread may sleep.
  std::chrono::nanoseconds prepare(Poller& poller) {
    bool settled = true;
    for (auto& [peer, state] : peers_) settled &= state.gone || pursue(peer, state);
    changed_.notify_all();
    poller.add(thread_wakeup_.event());
    settled &= !endpoints_.listener.watch(poller);
    for (const Connection& connection : connections_) poller.add(connection.event());
    return settled ? -1ms : kRedial;
  }

  std::vector<News> collect(const Poller& poller) {
    thread_wakeup_.clear();
    for (Connection& connection : connections_) {
      if (poller.ready(connection.socket().get())) connection.advance();
    }
    for (Connection& admitted : endpoints_.listener.admit(poller)) {
      connections_.push_back(std::move(admitted));
    }
    std::vector<News> news;
    connections_.remove_if([&](Connection& connection) { return settle(connection, news); });
    // Two ranks that called each other at once have two connections, which end together.
    std::stable_partition(news.begin(), news.end(),
                          [](const News& item) { return item.note.has_value(); });
    return news;
  }

  void serve() {
    become_background_thread();
    try {
      while (!stopping_) {
        Poller poller;
        std::unique_lock lock(mutex_);
        const std::chrono::nanoseconds limit = prepare(poller);
        lock.unlock();
        poller.wait(limit);
        lock.lock();
        const std::vector<News> news = collect(poller);
        lock.unlock();  // The GroupStatus takes its own mutex first.
        for (const auto& [peer, note] : news)
          note ? status().hear(peer, *note) : status().lose(peer);
      }
    } catch (const std::exception& error) {
      status().report(peers_lost(0, {rank_}, text("gave up: ", error.what())));
    }
  }

  const int rank_;
  const std::vector<PeerAddress> addresses_;
  LocalEndpoints endpoints_;
  const Wakeup thread_wakeup_;
  std::atomic<bool> stopping_{false};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Connection> connections_;
  std::map<int, Peer> peers_;
  std::thread thread_;
};

}  // namespace

LocalEndpoints::LocalEndpoints(const std::string& secret, const HostId& host, const Endpoint& tcp,
                               bool tcp_only, int size)
    : listener({secret, random_nonce()}, 2 * size),
      address{host, listener.key().listener, {}},
      tcp_only(tcp_only) {
  if (!tcp_only) listener.listen(local_endpoint(address.listener));
  if (tcp) address.tcp = listener.listen(tcp.with_port(0));
}

std::unique_ptr<Network> make_socket_network(LocalEndpoints endpoints, int rank,
                                             std::vector<PeerAddress> addresses,
                                             std::chrono::milliseconds timeout) {
  auto network = std::make_unique<SocketNetwork>(std::move(endpoints), rank, std::move(addresses));
  network->await_neighbours(timeout);
  return network;
}

}  // namespace ringops
