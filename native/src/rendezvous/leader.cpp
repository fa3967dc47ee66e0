// Rank 0's side of a meeting.
#include <algorithm>
#include <map>

#include "core/interrupt.h"
#include "rendezvous/door.h"
#include "rendezvous/meeting.h"
#include "transport/wire.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

class Leader final : public Meeting {
 public:
  Leader(const Venue& venue, const JoinOptions& options)
      : store_(venue.store),
        purpose_(venue.purpose()),
        options_(options),
        end_(Clock::now() + options.timeout),
        announcement_{random_nonce(), this_host(), random_nonce(), venue.endpoint},
        secret_(options.token + (store_ ? pack(announcement_.secret) : "")),
        door_(std::in_place, Key{secret_}, options.size) {
    door_->listen(venue.endpoint ? venue.endpoint : local_endpoint(announcement_.local));
    announce();
  }

  ~Leader() override {
    try {
      close_door();
    } catch (const std::exception&) {
      // The fault that ended the meeting matters more, and a stale announcement does no harm.
    }
  }

  std::vector<std::string> exchange(const std::string& own, bool last) override {
    words_[0] = own;
    while (int(words_.size()) < options_.size) {
      if (Clock::now() >= end_) time_out(options_.timeout);
      attend_to_guests();
      check_interrupt();
    }
    // A rank may go straight on to a new group at this address, and must not find this one.
    if (last) close_door();
    std::vector<std::string> all;
    Writer writer;
    writer.put(Remark::words);
    for (auto& [rank, words] : std::exchange(words_, {})) writer.put(all.emplace_back(words));
    tell_everyone(writer.take(), end_);
    return all;
  }

  std::string secret() const override { return secret_; }

  Endpoint proven_address() const override {
    for (const auto& [rank, guest] : guests_) {
      if (!guest.is_open()) continue;
      if (const Endpoint own = guest.socket().own_endpoint(); !own.is_local()) return own;
    }
    return {};
  }

 private:
  void announce() {
    if (store_) store_.set(kAnnouncementKey, to_hex(pack(announcement_)));
  }

  void close_door() {
    if (!door_) return;
    door_.reset();
    if (!store_) return;
    store_.remove(kAnnouncementKey);
    store_.remove(kRemoteKey);
  }

  // So that a job on one host opens no port.
  void listen_if_asked() {
    if (!store_ || announcement_.tcp || Clock::now() < next_look_) return;
    next_look_ = Clock::now() + kWaitSlice;
    if (store_.get(kRemoteKey) != to_hex(pack(announcement_.local))) return;
    announcement_.tcp = door_->listen(interface_address(options_.interface));
    announce();
  }

  void attend_to_guests() {
    listen_if_asked();
    Poller poller;
    door_->watch(poller);
    for (const auto& [rank, guest] : guests_) poller.add(guest.event());
    poller.wait(kWaitSlice);
    for (auto& [rank, guest] : guests_) {
      if (poller.ready(guest.socket().get())) guest.advance();
    }
    for (Connection& guest : door_->admit(poller)) {
      const int rank = guest.peer();
      if (rank <= 0 || guests_.count(rank)) {
        guest.post(pack(Remark::rank_taken));
      } else {
        guests_.emplace(rank, std::move(guest));
      }
    }
    std::vector<int> gone;
    for (auto& [rank, guest] : guests_) {
      while (const std::optional<std::string> note = guest.next_note()) hear(rank, Reader(*note));
      if (guest.has_ended()) gone.push_back(rank);
    }
    if (!gone.empty()) fail(peers_lost(0, gone, "left while the group was forming"));
  }

  void hear(int rank, Reader note) {
    if (note.get<Remark>() == Remark::time_is_up) {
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
    for (auto& [rank, guest] : guests_) guest.post(note);
    for (auto& [rank, guest] : guests_) {
      while (guest.has_unsent() && Clock::now() < end) {
        Poller poller;
        poller.add(guest.event());
        poller.wait(kWaitSlice);
        guest.advance();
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
    close_door();
    tell_everyone(pack(Remark::fault, fault), Clock::now() + 1s);
    throw_fault(fault);
  }

  const Noticeboard store_;
  const std::string purpose_;
  const JoinOptions options_;
  const Clock::time_point end_;
  Announcement announcement_;
  const std::string secret_;
  std::optional<Door> door_;
  Clock::time_point next_look_{};
  std::map<int, Connection> guests_;
  std::map<int, std::string> words_;
};

}  // namespace

std::unique_ptr<Meeting> lead_meeting(const Venue& venue, const JoinOptions& options) {
  return std::make_unique<Leader>(venue, options);
}

}  // namespace ringops
