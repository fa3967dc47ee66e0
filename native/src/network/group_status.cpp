#include "network/group_status.h"

#include <algorithm>

#include "transport/wire.h"

namespace ringops {
namespace {

enum class Note : uint8_t { question, status, departure, fault, refusal };

// A reason may quote anything that a user's exception held.
constexpr size_t kLongestMessage = 4096;

// A rank that refuses call after call cannot fill the memory of one that makes none.
constexpr size_t kMostRefusals = 1024;

RankStatus read_status(Reader& reader, int size) {
  RankStatus status{reader.get<Call>(), reader.get<uint64_t>(), reader.get<int>()};
  const Clock::duration age(reader.get<Clock::rep>());
  if (status.awaited < -1 || status.awaited >= size || age.count() < 0) Reader::garbled();
  status.waiting_at = Clock::now() - age;
  status.sent = reader.get<uint64_t>();
  status.stuck_in = reader.get<uint64_t>();
  return status;
}

}  // namespace

GroupStatus::GroupStatus(int rank, int size, ControlChannel& channel)
    : rank_(rank), size_(size), channel_(channel), sent_(size), peers_(size) {}

void GroupStatus::begin(const Call& call) {
  uint64_t words[kCallWords];
  std::memcpy(words, &call, sizeof call);
  const uint64_t version = call_version_.load(std::memory_order_relaxed);
  call_version_.store(version + 1, std::memory_order_relaxed);
  for (size_t i = 0; i < kCallWords; ++i) call_[i].store(words[i], std::memory_order_release);
  call_version_.store(version + 2, std::memory_order_release);
}

Call GroupStatus::own_call() const {
  for (;; yield_cpu()) {
    const uint64_t version = call_version_;
    uint64_t words[kCallWords];
    std::copy_n(call_, kCallWords, words);
    if (version % 2 != 0 || call_version_ != version) continue;
    Call call;
    std::memcpy(static_cast<void*>(&call), words, sizeof call);
    return call;
  }
}

void GroupStatus::refuse(const std::string& reason, bool message) {
  Call call;
  call.sequence = finished() + 1;
  call.collective = Collective::refused;
  call.detail = message;
  if (has_failed(call.sequence)) return;
  const std::lock_guard lock(mutex_);
  const std::string how = "gave up: " + reason.substr(0, kLongestMessage);
  note_refusal(peers_lost(call.sequence, {rank_}, how), false);
  begin(call);
  finish(call.sequence);
}

void GroupStatus::note_refusal(const Fault& refusal, bool relayed) {
  if (refusal.sequence <= finished()) return;
  refusals_.erase(refusals_.begin(), refusals_.upper_bound(finished()));
  if (!refusals_.emplace(refusal.sequence, refusal).second) return;
  if (refusals_.size() > kMostRefusals) {
    refusals_.erase(std::prev(refusals_.end()));
    if (relayed) return;
  }
  channel_.spread(pack(Note::refusal, refusal), relayed);
}

std::optional<Fault> GroupStatus::refusal_of(uint64_t sequence) const {
  const std::lock_guard lock(mutex_);
  const auto found = refusals_.find(sequence);
  return found == refusals_.end() ? std::nullopt : std::optional(found->second);
}

void GroupStatus::heartbeat(int awaited, uint64_t stuck_in) {
  const std::lock_guard lock(mutex_);
  peers_[rank_].status.stuck_in = stuck_in;
  peers_[rank_].status.awaited = awaited;
  peers_[rank_].status.waiting_at = Clock::now();
}

RankStatus GroupStatus::inquire(int rank) {
  const std::lock_guard lock(mutex_);
  Peer& peer = peers_[rank];
  if (rank != rank_ && !std::exchange(peer.asked, true)) channel_.tell(rank, pack(Note::question));
  return peer.status;
}

bool GroupStatus::has_departed(int rank) const {
  if (!anyone_departed_) return false;
  const std::lock_guard lock(mutex_);
  return std::any_of(departures_.begin(), departures_.end(),
                     [&](const Departure& departure) { return departure.rank == rank; });
}

std::vector<Departure> GroupStatus::departures() const {
  const std::lock_guard lock(mutex_);
  return departures_;
}

Fault GroupStatus::report(const Fault& fault) {
  const std::lock_guard lock(mutex_);
  adopt(fault, false);
  return fault_;
}

Fault GroupStatus::fault() const {
  const std::lock_guard lock(mutex_);
  return fault_;
}

void GroupStatus::adopt(const Fault& fault, bool relayed) {
  if (has_failed(fault.sequence)) return;
  fault_ = fault;
  fault_.message.resize(std::min(fault.message.size(), kLongestMessage));
  failed_at_ = fault.sequence;
  channel_.spread(pack(Note::fault, fault_), relayed);
}

void GroupStatus::leave() {
  const std::lock_guard lock(mutex_);
  channel_.spread(pack(Note::departure, rank_, finished(), uint8_t(true)), false);
}

void GroupStatus::lose(int rank) {
  const std::lock_guard lock(mutex_);
  note_departure(rank, std::numeric_limits<uint64_t>::max(), false, false);
}

// A killed rank cannot say how far it got. But no rank finishes a collective before all have begun
// it, so each one that passes on the news lowers the bound to its own latest call.
void GroupStatus::note_departure(int rank, uint64_t finished_at_most, bool orderly, bool relayed) {
  if (rank == rank_) return;
  finished_at_most = std::min(finished_at_most, own_call().sequence);
  const auto place =
      std::partition_point(departures_.begin(), departures_.end(),
                           [&](const Departure& other) { return other.rank < rank; });
  if (place == departures_.end() || place->rank != rank) {
    departures_.insert(place, {rank, finished_at_most, Clock::now(), orderly});
  } else if (finished_at_most < place->finished_at_most || (orderly && !place->orderly)) {
    place->finished_at_most = finished_at_most =
        std::min(finished_at_most, place->finished_at_most);
    place->orderly = orderly |= place->orderly;
  } else {
    return;
  }
  anyone_departed_ = true;
  channel_.spread(pack(Note::departure, rank, finished_at_most, uint8_t(orderly)), relayed);
}

void GroupStatus::hear(int from, std::string_view note) {
  Reader reader(note);
  const std::lock_guard lock(mutex_);
  switch (reader.get<Note>()) {
    case Note::question: {
      if (!fault_.message.empty()) channel_.tell(from, pack(Note::fault, fault_));
      const RankStatus& own = peers_[rank_].status;
      // Hosts share no clock, so a time travels as an age.
      const Clock::rep age = (Clock::now() - own.waiting_at).count();
      const Call call = own_call();  // Before the count of messages, which must not be older.
      return channel_.tell(from, pack(Note::status, call, finished(), own.awaited, age,
                                      sent_[from].load(), own.stuck_in));
    }
    case Note::status:
      peers_[from] = {read_status(reader, size_)};
      return;
    case Note::departure: {
      const int rank = reader.get_rank(size_);
      const uint64_t finished_at_most = reader.get<uint64_t>();
      return note_departure(rank, finished_at_most, reader.get<uint8_t>(), true);
    }
    case Note::fault:
      return adopt(reader.get_fault(size_), true);
    case Note::refusal:
      return note_refusal(reader.get_fault(size_), true);
  }
  Reader::garbled();
}

}  // namespace ringops
