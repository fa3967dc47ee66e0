// Each channel is a ring of slots with one writer and one reader. A rank that must wait spins
// briefly, then sets `asleep` and sleeps on it; whoever changes what it waits for clears the word
// and wakes it. Both sides write before they read, in sequential consistency, so no wake-up is
// lost.
#include "transport/shm_transport.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace ringops::shm {
namespace {

constexpr int kPauses = 200;
constexpr std::chrono::microseconds kSpin{200};

}  // namespace

ShmTransport::ShmTransport(std::shared_ptr<Segment> segment, int rank)
    : segment_(std::move(segment)),
      rank_(rank),
      seat_(segment_->seat(rank)),
      // With more ranks than CPUs, the rank being waited for may need this one.
      pauses_(segment_->size() <= allowed_cpus() ? kPauses : 0),
      fork_count_(fork_count()),
      peers_(segment_->size()) {}

template <typename Ready>
bool ShmTransport::await(Ready ready, std::chrono::nanoseconds patience) {
  if (spin_until(ready, pauses_, kSpin)) return true;
  const Clock::time_point end = Clock::now() + patience;
  // A wake-up may be about another channel. Only a fault is worth returning early for.
  do {
    seat_.asleep = 1;
    if (!ready()) futex_wait(seat_.asleep, 1, patience);
    seat_.asleep = 0;
    if (ready()) return true;
    patience = end - Clock::now();
  } while (patience.count() > 0 && segment_->header().first_reporter == 0);
  return false;
}

void ShmTransport::await_full_group(std::chrono::nanoseconds patience) {
  await([this] { return segment_->absent().empty(); }, patience);
}

void ShmTransport::wake(int rank) {
  std::atomic<uint32_t>& asleep = segment_->seat(rank).asleep;
  if (asleep != 0 && asleep.exchange(0) != 0) futex_wake(asleep, 1);
}

void ShmTransport::wake_all() {
  for (int rank = 0; rank < size(); ++rank) wake(rank);
}

void* ShmTransport::reserve(int peer, std::chrono::nanoseconds patience) {
  Peer& link = peers_[peer];
  Channel& channel = segment_->channel(rank_, peer);
  const auto has_room = [&] {
    link.known_released = channel.released;
    return link.sent - link.known_released < kSlots;
  };
  if (link.sent - link.known_released == kSlots && !await(has_room, patience)) return nullptr;
  return channel.slots[link.sent % kSlots].data;
}

void ShmTransport::send(int peer, const Call& call, size_t bytes) {
  Peer& link = peers_[peer];
  Slot& slot = segment_->channel(rank_, peer).slots[link.sent % kSlots];
  slot.bytes = bytes;
  slot.call = call;
  slot.number = ++link.sent;
  wake(peer);
}

Message ShmTransport::receive(int peer, std::chrono::nanoseconds patience) {
  const uint64_t received = peers_[peer].received;
  const Slot& slot = segment_->channel(peer, rank_).slots[received % kSlots];
  if (!await([&] { return slot.number == received + 1; }, patience)) return {};
  return {slot.call, slot.data, slot.bytes};
}

void ShmTransport::release(int peer) {
  segment_->channel(peer, rank_).released = ++peers_[peer].received;
  wake(peer);
}

void ShmTransport::begin(const Call& call) {
  uint64_t words[kCallWords];
  std::memcpy(words, &call, sizeof call);
  const uint64_t version = seat_.call_version.load(std::memory_order_relaxed);
  seat_.call_version.store(version + 1, std::memory_order_relaxed);
  for (size_t i = 0; i < kCallWords; ++i) seat_.call[i].store(words[i], std::memory_order_release);
  seat_.call_version.store(version + 2, std::memory_order_release);
}

void ShmTransport::finish(uint64_t sequence) {
  seat_.finished.store(sequence, std::memory_order_release);
}

void ShmTransport::leave() {
  if (fork_count() == fork_count_) seat_.left = 1;
}

bool ShmTransport::has_exited(int rank) {
  const int32_t pid = segment_->seat(rank).pid;
  if (pid == 0 || rank == rank_) return false;
  Descriptor& process = peers_[rank].process;
  if (!process) {
    const int fd = syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 && errno == ESRCH) return true;
    if (fd < 0) throw_errno("watch another rank's process");
    process = Descriptor(fd);
  }
  pollfd exit{process.get(), POLLIN, 0};
  return poll(&exit, 1, 0) == 1;
}

RankStatus ShmTransport::status(int rank) {
  const Seat& seat = segment_->seat(rank);
  RankStatus status;
  // First, so that a rank which finishes and then exits is never seen to have only exited.
  status.gone = seat.left != 0 || has_exited(rank);
  status.finished = seat.finished;
  status.heartbeats = seat.heartbeats;

  const uint64_t version = seat.call_version;
  uint64_t words[kCallWords];
  std::copy_n(seat.call, kCallWords, words);
  if (version % 2 == 0 && seat.call_version == version) {
    std::memcpy(static_cast<void*>(&status.call), words, sizeof words);
  }
  return status;
}

Fault ShmTransport::report(const Fault& found) {
  const std::lock_guard lock(report_mutex_);
  if (segment_->header().first_reporter == 0) {
    FaultRecord& record = seat_.fault;
    record.kind = found.kind;
    record.sequence = found.sequence;
    for (int rank : found.ranks) record.at_fault[rank] = true;
    found.message.copy(record.message, sizeof record.message);
    int32_t nobody = 0;
    segment_->header().first_reporter.compare_exchange_strong(nobody, rank_ + 1);
    wake_all();
  }
  return fault().value_or(found);
}

std::optional<Fault> ShmTransport::fault() {
  const int reporter = segment_->header().first_reporter - 1;
  if (reporter < 0 || reporter >= size()) return std::nullopt;
  const FaultRecord& record = segment_->seat(reporter).fault;
  Fault fault{record.kind, record.sequence, {}, {}};
  fault.message.assign(record.message, strnlen(record.message, sizeof record.message));
  for (int rank = 0; rank < size(); ++rank) {
    if (record.at_fault[rank]) fault.ranks.push_back(rank);
  }
  return fault;
}

}  // namespace ringops::shm
