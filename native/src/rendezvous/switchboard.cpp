// A thread keeps the rank's door and its connections for notes, so that it answers questions and
// passes on news whatever the program is doing. Data never goes through that thread.
//
// Each rank is always connected to its *neighbours*, which are 1, 2, 4, ... places away on either
// side. News floods over those connections, and the end of one is how a death is seen. Every other
// connection, and every link, is made when it is first needed. The lower rank of a pair makes their
// link, and the higher one asks it to.
#include "rendezvous/switchboard.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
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

// A closed door means that its rank has gone. Waiting lets the reason arrive first.
constexpr auto kClosedDoorGrace = 200ms;

// The first byte of each note.
constexpr char kForBoard = 'b', kWantLink = 'w', kSharedMemory = 'm';

bool shares_memory(const Card& a, const Card& b, bool tcp_only) {
  return !tcp_only && a.host == b.host;
}

// Shared memory is fastest in pieces that stay in the cache, and TCP in few system calls. A slot is
// written twice as fast once it has left its reader's own cache, so small groups get long channels.
Geometry geometry_for(const std::vector<Card>& cards, bool tcp_only) {
  const auto near = [&](const Card& card) { return shares_memory(card, cards[0], tcp_only); };
  if (!std::all_of(cards.begin(), cards.end(), near)) return {256 << 10, 4, 4, 256 << 10, 64 << 10};
  const size_t slots = cards.size() <= 3 ? 32 : cards.size() <= 5 ? 16 : 8;
  return {64 << 10, 8, slots, 32 << 10, 16 << 10};
}

std::set<int> neighbours_of(int rank, int size) {
  std::set<int> ranks;
  for (int step = 1; step < size; step *= 2) {
    ranks.insert({(rank + step) % size, (rank + size - step) % size});
  }
  return ranks;
}

class Branch final : public Offshoot {
 public:
  Branch(const Premises& parent, int size)
      : premises_(parent.door.key().secret, parent.card.host, parent.card.tcp, parent.tcp_only,
                  size) {}

  std::string card() const override { return pack(premises_.card); }

  std::unique_ptr<Network> connect(int rank, const std::vector<int>&,
                                   const std::vector<std::string>& packed,
                                   std::chrono::milliseconds timeout) override {
    std::vector<Card> cards;
    for (const std::string& card : packed) cards.push_back(Reader(card).get<Card>());
    return make_switchboard(std::move(premises_), rank, std::move(cards), timeout);
  }

 private:
  Premises premises_;
};

class Switchboard final : public Network {
 public:
  Switchboard(Premises premises, int rank, std::vector<Card> cards)
      : Network(rank, cards.size(), geometry_for(cards, premises.tcp_only)),
        rank_(rank),
        cards_(std::move(cards)),
        premises_(std::move(premises)),
        bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!bell_) throw_errno("create an eventfd");
    for (int peer : neighbours_of(rank, cards_.size())) {
      if (peer > rank) contacts_[peer].wants_notes = true;
    }
    thread_ = std::thread([this] { serve(); });
  }

  ~Switchboard() override {
    stopping_ = true;
    ring();
    thread_.join();
  }

  void await_neighbours(std::chrono::milliseconds timeout) {
    for (const Clock::time_point start = Clock::now();; check_interrupt()) {
      if (board().has_failed(0)) throw_fault(board().fault());
      std::set<int> missing = neighbours_of(rank_, cards_.size());
      for (const Departure& departure : board().departures()) missing.erase(departure.rank);
      std::unique_lock lock(mutex_);
      const auto all_met = [&] {
        for (const auto& [peer, contact] : contacts_) {
          if (contact.met) missing.erase(peer);
        }
        return missing.empty();
      };
      if (changed_.wait_for(lock, kWaitSlice, all_met)) return;
      // A lower rank that has not called by now may have died, which only calling it can show.
      for (int peer : missing) contacts_[peer].wants_notes |= Clock::now() > start + kFirstCall;
      ring();
      lock.unlock();
      if (Clock::now() < start + timeout) continue;
      const std::string purpose = text("to connect; rank ", *missing.begin(), " listens on ",
                                       endpoint_of(*missing.begin()).describe(),
                                       ", and RINGOPS_INTERFACE picks the network");
      throw_fault(board().report(timed_out(0, {missing.begin(), missing.end()}, timeout, purpose)));
    }
  }

  void await_link(int peer, std::chrono::nanoseconds limit) override {
    std::unique_lock lock(mutex_);
    if (!std::exchange(contacts_[peer].wants_link, true)) {
      if (peer < rank_) post(peer, {kWantLink});
      ring();
    }
    changed_.wait_for(lock, limit, [&] { return link(peer) != nullptr; });
  }

  std::string transport_to(int peer) const override { return is_near(peer) ? "shm" : "tcp"; }

  std::unique_ptr<Offshoot> branch() override {
    return std::make_unique<Branch>(premises_, cards_.size());
  }

 private:
  struct Contact {
    bool wants_notes = false;
    bool wants_link = false;
    bool met = false;
    bool gone = false;
    std::vector<std::string> unsent;
    Clock::time_point next_call{};
    std::optional<Clock::time_point> refused_since;
  };

  /// A note for the board, or if there is none, the end of that rank's process.
  struct News {
    int peer;
    std::optional<std::string> note;
  };

  bool is_near(int peer) const {
    return shares_memory(cards_[rank_], cards_[peer], premises_.tcp_only);
  }

  Endpoint endpoint_of(int peer) const {
    return is_near(peer) ? local_endpoint(cards_[peer].door) : cards_[peer].tcp;
  }

  void ring() { eventfd_write(bell_.get(), 1); }

  void tell(int peer, const std::string& note) override {
    const std::lock_guard lock(mutex_);
    post(peer, kForBoard + note);
  }

  // It is written here, not by the thread, since the process may be about to exit.
  void spread(const std::string& note, bool) override {
    const std::lock_guard lock(mutex_);
    for (Connection& connection : connections_) {
      if (connection.purpose() == Purpose::notes) connection.post(kForBoard + note);
      if (connection.has_unsent()) ring();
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
      contacts_[peer].wants_notes = true;
      contacts_[peer].unsent.push_back(note);
    }
    if (!connection || connection->has_unsent()) ring();
  }

  /// Works towards what is wanted of one rank. Returns false if it has to try again later.
  bool pursue(int peer, Contact& contact) {
    const bool owes_link = contact.wants_link && peer > rank_ && !link(peer);
    if (Connection* notes = find(peer, Purpose::notes, true)) {
      for (const std::string& note : std::exchange(contact.unsent, {})) notes->post(note);
      if (owes_link && is_near(peer)) {
        Descriptor memory = Segment::create(geometry());
        install(peer, make_shm_link(std::make_shared<Segment>(memory, geometry()), true));
        notes->post({kSharedMemory}, std::move(memory));
      }
    }
    for (const Purpose purpose : {Purpose::notes, Purpose::data}) {
      const bool wanted =
          purpose == Purpose::data ? owes_link && !is_near(peer) : contact.wants_notes || owes_link;
      if (!wanted || find(peer, purpose, false)) continue;
      if (Clock::now() < contact.next_call) return false;
      const Key key{premises_.door.key().secret, cards_[peer].door};
      connections_.push_back(Connection::dial(endpoint_of(peer), key, rank_, peer, purpose));
      if (connections_.back().has_ended()) ring();
    }
    return true;
  }

  void read_notes(Connection& connection, std::vector<News>& news) {
    const int peer = connection.peer();
    while (const std::optional<std::string> note = connection.next_note()) {
      const char kind = Reader(*note).get<char>();
      if (kind == kForBoard) news.push_back({peer, note->substr(1)});
      if (kind == kWantLink) contacts_[peer].wants_link = true;
      if (kind == kSharedMemory && !link(peer)) {
        const Descriptor memory = connection.take_enclosure();
        if (!memory) reject<std::runtime_error>("cannot take shared memory: too many open files");
        install(peer, make_shm_link(std::make_shared<Segment>(memory, geometry()), false));
      }
    }
  }

  /// Acts on a connection's state. Returns whether it is finished with.
  bool settle(Connection& connection, std::vector<News>& news) {
    const int peer = connection.peer();
    if (peer < 0 || peer >= int(cards_.size()) || peer == rank_) return true;
    Contact& contact = contacts_[peer];
    if (connection.is_open() && connection.purpose() == Purpose::data) {
      if (!link(peer)) install(peer, make_tcp_link(connection.take_socket(), geometry()));
      return true;
    }
    read_notes(connection, news);
    contact.met |= connection.is_open() || connection.hung_up();
    if (!connection.has_ended()) return false;

    const Clock::time_point now = Clock::now();
    contact.next_call = now + kRedial;
    if (connection.failure() != Connection::Failure::nobody_listens) {
      contact.refused_since.reset();
    } else if (!contact.refused_since) {
      contact.refused_since = now;
    }
    const bool closed = contact.refused_since && now - *contact.refused_since > kClosedDoorGrace;
    if (connection.hung_up() || closed) {
      contact.gone = true;
      news.push_back({peer, std::nullopt});
    }
    return true;
  }

  /// Returns how long the thread may sleep.
  std::chrono::nanoseconds prepare(Poller& poller) {
    bool settled = true;
    for (auto& [peer, contact] : contacts_) settled &= contact.gone || pursue(peer, contact);
    changed_.notify_all();
    poller.add({bell_.get(), POLLIN, 0});
    settled &= !premises_.door.watch(poller);
    for (const Connection& connection : connections_) poller.add(connection.event());
    return settled ? -1ms : kRedial;
  }

  std::vector<News> collect(const Poller& poller) {
    eventfd_t rings;
    eventfd_read(bell_.get(), &rings);
    for (Connection& connection : connections_) {
      if (poller.ready(connection.socket().get())) connection.advance();
    }
    for (Connection& admitted : premises_.door.admit(poller)) {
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
    // Signals must interrupt the program's own threads.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    try {
      while (!stopping_) {
        Poller poller;
        std::unique_lock lock(mutex_);
        const std::chrono::nanoseconds limit = prepare(poller);
        lock.unlock();
        poller.wait(limit);
        lock.lock();
        const std::vector<News> news = collect(poller);
        lock.unlock();  // The board takes its own mutex first.
        for (const auto& [peer, note] : news) note ? board().hear(peer, *note) : board().lose(peer);
      }
    } catch (const std::exception& error) {
      board().report(peers_lost(0, {rank_}, text("gave up: ", error.what())));
    }
  }

  const int rank_;
  const std::vector<Card> cards_;
  Premises premises_;
  const Descriptor bell_;
  std::atomic<bool> stopping_{false};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Connection> connections_;
  std::map<int, Contact> contacts_;
  std::thread thread_;
};

}  // namespace

Premises::Premises(const std::string& secret, const HostId& host, const Endpoint& tcp,
                   bool tcp_only, int size)
    : door({secret, random_nonce()}, 2 * size),
      card{host, door.key().door, {}},
      tcp_only(tcp_only) {
  if (!tcp_only) door.listen(local_endpoint(card.door));
  if (tcp) card.tcp = door.listen(tcp.with_port(0));
}

std::unique_ptr<Network> make_switchboard(Premises premises, int rank, std::vector<Card> cards,
                                          std::chrono::milliseconds timeout) {
  auto switchboard = std::make_unique<Switchboard>(std::move(premises), rank, std::move(cards));
  switchboard->await_neighbours(timeout);
  return switchboard;
}

}  // namespace ringops
