// Rank 0's side of a meeting.
#include <algorithm>
#include <map>

#include "core/interrupt.h"
#include "network/listener.h"
#include "rendezvous/rendezvous.h"
#include "transport/wire.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

class Leader final : public Rendezvous {
 public:
  Leader(const RendezvousPoint& point, const JoinOptions& options)
      : store_(point.store),
        purpose_(point.purpose()),
        options_(options),
        end_(Clock::now() + options.timeout),
        announcement_{random_nonce(), this_host(), random_nonce(), point.endpoint},
        secret_(options.token + (store_ ? pack(announcement_.secret) : "")),
        listener_(std::in_place, Key{secret_}, options.size) {
    listener_->listen(point.endpoint ? point.endpoint : local_endpoint(announcement_.local));
    announce();
  }

  ~Leader() override {
    try {
      stop_listening();
    } catch (const std::exception&) {
      // The fault that ended the meeting matters more, and a stale announcement does no harm.
    }
  }

  std::vector<std::string> exchange(const std::string& own, bool last) override {
    words_[0] = own;
    while (int(words_.size()) < options_.size) {
      if (Clock::now() >= end_) time_out(options_.timeout);
      serve_followers();
      check_interrupt();
    }
    // A rank may go straight on to a new group at this address, and must not find this one.
    if (last) stop_listening();
    std::vector<std::string> all;
    Writer writer;
    writer.put(RendezvousNote::words);
    for (auto& [rank, words] : std::exchange(words_, {})) writer.put(all.emplace_back(words));
    tell_everyone(writer.take(), end_);
    return all;
  }

  std::string secret() const override { return secret_; }

  Endpoint proven_address() const override {
    for (const auto& [rank, follower] : followers_) {
      if (!follower.is_open()) continue;
      if (const Endpoint own = follower.socket().own_endpoint(); !own.is_local()) return own;
    }
    return {};
  }

 private:
  void announce() {
    if (store_) store_.set(kAnnouncementKey, to_hex(pack(announcement_)));
  }

  void stop_listening() {
    if (!listener_) return;
    listener_.reset();
    if (!store_) return;
    store_.remove(kAnnouncementKey);
    store_.remove(kRemoteKey);
  }

  // So that a job on one host opens no port.
  void listen_if_asked() {
    if (!store_ || announcement_.tcp || Clock::now() < next_look_) return;
    next_look_ = Clock::now() + kWaitSlice;
    if (store_.get(kRemoteKey) != to_hex(pack(announcement_.local))) return;
    announcement_.tcp = listener_->listen(interface_address(options_.interface));
    announce();
  }

  void serve_followers() {
    listen_if_asked();
    Poller poller;
    listener_->watch(poller);
    for (const auto& [rank, follower] : followers_) poller.add(follower.event());
    poller.wait(kWaitSlice);
    for (auto& [rank, follower] : followers_) {
      if (poller.ready(follower.socket().get())) follower.advance();
    }
    for (Connection& follower : listener_->admit(poller)) {
      const int rank = follower.peer();
      if (rank <= 0 || followers_.count(rank)) {
        follower.post(pack(RendezvousNote::rank_taken));
      } else {
        followers_.emplace(rank, std::move(follower));
      }
    }
    std::vector<int> gone;
    for (auto& [rank, follower] : followers_) {
      while (const std::optional<std::string> note = follower.next_note())
        hear(rank, Reader(*note));
      if (follower.has_ended()) gone.push_back(rank);
    }
    if (!gone.empty()) fail(peers_lost(0, gone, "left while the group was forming"));
  }

  void hear(int rank, Reader note) {
    if (note.get<RendezvousNote>() == RendezvousNote::time_is_up) {
      if (int(words_.size()) < options_.size) time_out(note.get<int64_t>() * 1ms);
      return;
    }
    if (const int size = note.get<int>(); size != options_.size || rank >= size) {
      const std::string message = text("ranks differ in size: rank 0 has ", options_.size,
                                       " but rank ", rank, " has ", size);
      fail({FaultKind::mismatch, 0, {0, rank}, message});
    }
    words_[rank] = note.get_string();
  }

  void tell_everyone(const std::string& note, Clock::time_point end) {
    for (auto& [rank, follower] : followers_) follower.post(note);
    for (auto& [rank, follower] : followers_) {
      while (follower.has_unsent() && Clock::now() < end) {
        Poller poller;
        poller.add(follower.event());
        poller.wait(kWaitSlice);
        follower.advance();
        check_interrupt();
      }
    }
  }

  [[noreturn]] void time_out(std::chrono::milliseconds timeout) {
    std::vector<int> absent;
    for (int rank = 0; rank < options_.size; ++rank) {
      if (!words_.count(rank)) absent.push_back(rank);
    }
    fail(timed_out(0, absent, timeout, purpose_));
  }

  [[noreturn]] void fail(const Fault& fault) {
    stop_listening();
    tell_everyone(pack(RendezvousNote::fault, fault), Clock::now() + 1s);
    throw_fault(fault);
  }

  const CheckedStore store_;
  const std::string purpose_;
  const JoinOptions options_;
  const Clock::time_point end_;
  Announcement announcement_;
  const std::string secret_;
  std::optional<Listener> listener_;
  Clock::time_point next_look_{};
  std::map<int, Connection> followers_;
  std::map<int, std::string> words_;
};

}  // namespace

std::unique_ptr<Rendezvous> lead_rendezvous(const RendezvousPoint& point,
                                            const JoinOptions& options) {
  return std::make_unique<Leader>(point, options);
}

}  // namespace ringops
