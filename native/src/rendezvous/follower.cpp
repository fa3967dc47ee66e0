// The other ranks' side of a meeting.
#include <algorithm>
#include <map>

#include "core/interrupt.h"
#include "network/connection.h"
#include "rendezvous/rendezvous.h"
#include "transport/wire.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

// How long past its timeout a rank waits for rank 0 to say who is missing.
constexpr auto kLeaderGrace = 500ms;

// A refusal may be an older job's. One that lasts is this job's.
constexpr auto kLastingRefusal = 1s;

/// Finds out who else is waiting for a rank 0 that does not come. Each keeps changing a value in
/// the store, which tells it from one that an earlier job left.
class PresenceCheck {
 public:
  PresenceCheck(CheckedStore store, const JoinOptions& options)
      : store_(store),
        rank_(options.rank),
        size_(options.size),
        // Every rank reads every value, so a large group looks less often.
        interval_(std::min<Clock::duration>(250ms + size_ * size_ * 100us, options.timeout / 8)),
        next_look_(Clock::now() + 2 * interval_) {}

  void update() {
    if (!store_ || Clock::now() < next_look_) return;
    store_.set(key_of(rank_), to_hex(pack(random_nonce())));
    for (int rank = 1; rank < size_; ++rank) {
      Presence& presence = others_[rank];
      if (presence.present) continue;
      const std::string value = store_.get(key_of(rank));
      presence.present = presence.value && value != presence.value;
      presence.value = value;
    }
    next_look_ = Clock::now() + interval_;
  }

  void leave() {
    if (!std::exchange(others_, {}).empty()) store_.remove(key_of(rank_));
  }

  std::vector<int> absent() const {
    std::vector<int> ranks{0};
    for (const auto& [rank, presence] : others_) {
      if (!presence.present && rank != rank_) ranks.push_back(rank);
    }
    return ranks;
  }

 private:
  struct Presence {
    std::optional<std::string> value;
    bool present = false;
  };

  static std::string key_of(int rank) { return text("waiting", rank); }

  const CheckedStore store_;
  const int rank_;
  const int size_;
  const Clock::duration interval_;
  Clock::time_point next_look_;
  std::map<int, Presence> others_;
};

class Follower final : public Rendezvous {
 public:
  Follower(const RendezvousPoint& point, const JoinOptions& options)
      : point_(point),
        options_(options),
        start_(Clock::now()),
        end_(start_ + options.timeout),
        presence_(point.store, options) {}

  ~Follower() override {
    try {
      presence_.leave();
    } catch (const std::exception&) {
      // The fault that ended the meeting matters more, and a stale value does no harm.
    }
  }

  std::vector<std::string> exchange(const std::string& own, bool) override {
    if (!leader_) find_leader();
    leader_->post(pack(RendezvousNote::words, options_.size, own));
    for (bool complained = false;; check_interrupt()) {
      if (const std::optional<std::string> note = leader_->next_note()) return hear(Reader(*note));
      if (leader_->has_ended()) throw_fault(peers_lost(0, {0}, "left while the group was forming"));
      if (Clock::now() >= end_ + kLeaderGrace) {
        throw_fault(timed_out(0, {0}, options_.timeout, point_.purpose()));
      }
      if (Clock::now() >= end_ && !std::exchange(complained, true)) {
        leader_->post(pack(RendezvousNote::time_is_up, int64_t(options_.timeout.count())));
      }
      wait(kWaitSlice);
    }
  }

  std::string secret() const override { return secret_; }

  Endpoint proven_address() const override {
    const Endpoint own = leader_->is_open() ? leader_->socket().own_endpoint() : Endpoint{};
    return own.is_local() ? Endpoint{} : own;
  }

 private:
  std::vector<std::string> hear(Reader note) const {
    const RendezvousNote kind = note.get<RendezvousNote>();
    if (kind == RendezvousNote::fault) throw_fault(note.get_fault(kMaxRanks));
    if (kind == RendezvousNote::rank_taken) {
      reject("another process has joined this group as rank ", options_.rank);
    }
    std::vector<std::string> all(options_.size);
    for (std::string& words : all) words = note.get_string();
    return all;
  }

  void wait(std::chrono::nanoseconds limit) {
    Poller poller;
    if (leader_) poller.add(leader_->event());
    poller.wait(limit);
    if (leader_) leader_->advance();
  }

  /// Drops the call in progress if the announcement has changed: a frozen job never answers.
  void read_announcement() {
    const std::string bytes = from_hex(point_.store.get(kAnnouncementKey));
    if (bytes.size() != sizeof(Announcement)) return;
    const auto announcement = Reader(bytes).get<Announcement>();
    const bool remote = !point_.endpoint && announcement.host != host_;
    const Endpoint endpoint = point_.endpoint ? point_.endpoint
                              : remote        ? announcement.tcp
                                              : local_endpoint(announcement.local);
    const std::string secret = options_.token + pack(announcement.secret);
    if (secret == secret_ && endpoint == endpoint_) return;
    if (!endpoint) point_.store.set(kRemoteKey, to_hex(pack(announcement.local)));
    secret_ = secret;
    endpoint_ = endpoint;
    leader_.reset();
    refused_since_.reset();
  }

  /// What this rank and rank 0 differ in, if that is why the last call failed.
  std::string difference() const {
    if (failure_ == Connection::Failure::other_version) {
      return "ranks differ in version: rank 0 runs another release of ringops";
    }
    if (failure_ != Connection::Failure::secret_refused) return "";
    return text("ranks differ in secret: rank 0 refused that of rank ", options_.rank,
                "; give every rank the same RINGOPS_TOKEN");
  }

  void note_failure(Connection::Failure failure) {
    failure_ = failure;
    if (difference().empty()) return refused_since_.reset();
    if (!refused_since_) refused_since_ = Clock::now();
    if (Clock::now() - *refused_since_ < kLastingRefusal) return;
    throw_fault({FaultKind::mismatch, 0, {0, options_.rank}, difference()});
  }

  std::string obstacle() const {
    if (!difference().empty()) return "; " + difference();
    const std::string place = endpoint_.describe();
    if (failure_ == Connection::Failure::not_a_rank) {
      return "; what listens on " + place + " is no rank of this version of ringops";
    }
    return endpoint_ && endpoint_.family != AF_UNIX ? "; no answer from " + place : "";
  }

  void find_leader() {
    if (!point_.store) {
      secret_ = options_.token;
      endpoint_ = point_.endpoint;
    }
    for (; Clock::now() < end_; check_interrupt()) {
      // Once its proof is sent this rank may have a presence, which hanging up would count as
      // leaving.
      const bool committed = leader_ && leader_->state() == Connection::State::proof;
      if (point_.store && !committed) read_announcement();
      if (!leader_ && endpoint_) {
        leader_ = Connection::dial(endpoint_, {secret_}, options_.rank, 0, Purpose::join);
      }
      // Soon at first, and then less often.
      const auto pause = std::min<Clock::duration>(1ms + (Clock::now() - start_) / 8, kWaitSlice);
      wait(pause);
      if (leader_ && (leader_->is_open() || leader_->hung_up())) return presence_.leave();
      if (leader_ && leader_->has_ended()) {
        note_failure(leader_->failure());
        leader_.reset();
        wait(pause);
      }
      presence_.update();
    }
    throw_fault(timed_out(0, presence_.absent(), options_.timeout, point_.purpose() + obstacle()));
  }

  const RendezvousPoint point_;
  const JoinOptions options_;
  const Clock::time_point start_;
  const Clock::time_point end_;
  const HostId host_ = this_host();
  PresenceCheck presence_;
  std::string secret_;
  Endpoint endpoint_;
  std::optional<Connection> leader_;
  Connection::Failure failure_ = Connection::Failure::none;
  std::optional<Clock::time_point> refused_since_;
};

}  // namespace

std::unique_ptr<Rendezvous> follow_rendezvous(const RendezvousPoint& point,
                                              const JoinOptions& options) {
  return std::make_unique<Follower>(point, options);
}

}  // namespace ringops
