// How ranks come to share a segment.
//
// Rank 0 makes it, and puts the name of its socket in the store. The others fetch the segment from
// that socket and take their seats in it, and everyone waits until no seat is empty. A name that an
// earlier job left has no socket behind it, so it counts as "not yet" until rank 0 replaces it.
#include "core/fault.h"
#include "core/interrupt.h"
#include "rendezvous/handoff.h"
#include "ringops/transport.h"
#include "transport/shm_transport.h"

namespace ringops {
namespace {

using shm::Segment;
using shm::ShmTransport;

constexpr char kSocketKey[] = "socket";
constexpr std::chrono::milliseconds kPoll{2};

class Join {
 public:
  Join(Store& store, int rank, int size, std::chrono::milliseconds timeout)
      : store_(store), rank_(rank), size_(size), timeout_(timeout), end_(Clock::now() + timeout) {}

  std::shared_ptr<Transport> lead() {
    const Descriptor memory = Segment::create(size_);
    const auto segment = std::make_shared<Segment>(memory);
    segment->take_seat(0);
    Giver giver;
    store_.set(kSocketKey, giver.name());
    try {
      const auto transport =
          await_everyone(segment, [&](ShmTransport&) { giver.serve(memory, kPoll); });
      store_.remove(kSocketKey);
      return transport;
    } catch (const std::exception&) {
      store_.remove(kSocketKey);
      throw;
    }
  }

  std::shared_ptr<Transport> follow() {
    Taker taker;
    while (Clock::now() < end_) {
      taker.ask(store_.get(kSocketKey).value_or(""));
      if (const Descriptor memory = taker.take(kPoll)) {
        const auto segment = std::make_shared<Segment>(memory);
        if (sit_in(segment)) {
          return await_everyone(segment,
                                [](ShmTransport& link) { link.await_full_group(kWaitSlice); });
        }
      }
      check_interrupt();
    }
    throw_fault(timed_out(0, {0}, timeout_, "to join"));
  }

 private:
  /// False if the segment belongs to an earlier group, which rank 0 is about to stop offering.
  bool sit_in(const std::shared_ptr<Segment>& segment) const {
    const bool over = segment->absent().empty() || segment->header().first_reporter != 0;
    if (over) return false;
    const bool seated = rank_ < segment->size() && segment->take_seat(rank_);
    if (segment->size() != size_) {
      const Fault fault{FaultKind::mismatch,
                        0,
                        {0, rank_},
                        text("ranks differ in size: rank 0 has ", segment->size(), " but rank ",
                             rank_, " has ", size_)};
      if (seated) ShmTransport(segment, rank_).report(fault);
      throw_fault(fault);
    }
    if (!seated) reject("another process has joined this group as rank ", rank_);
    return true;
  }

  template <typename Rest>
  std::shared_ptr<Transport> await_everyone(const std::shared_ptr<Segment>& segment,
                                            Rest rest) const {
    const auto transport = std::make_shared<ShmTransport>(segment, rank_);
    for (;;) {
      // Read first: a rank that leaves a full group is the next collective's concern.
      std::vector<int> gone;
      for (int rank = 0; rank < size_; ++rank) {
        if (transport->status(rank).gone) gone.push_back(rank);
      }
      const std::vector<int> absent = segment->absent();
      if (const auto fault = transport->fault(); fault && fault->sequence == 0) throw_fault(*fault);
      if (absent.empty()) break;
      if (!gone.empty()) {
        throw_fault(transport->report(peers_lost(0, gone, "left while the group was forming")));
      }
      if (Clock::now() >= end_) {
        throw_fault(transport->report(timed_out(0, absent, timeout_, "to join")));
      }
      rest(*transport);
      check_interrupt();
    }
    transport->wake_all();
    return transport;
  }

  Store& store_;
  const int rank_;
  const int size_;
  const std::chrono::milliseconds timeout_;
  const Clock::time_point end_;
};

}  // namespace

std::shared_ptr<Transport> connect_shared_memory(Store& store, int rank, int size,
                                                 std::chrono::milliseconds timeout) {
  if (size < 1 || size > kMaxSharedMemoryRanks) {
    reject("size is ", size, "; shared memory takes 1 to ", kMaxSharedMemoryRanks, " ranks");
  }
  if (rank < 0 || rank >= size) reject("rank is ", rank, "; expected 0 to ", size - 1);
  Join join(store, rank, size, checked_timeout(timeout));
  return rank == 0 ? join.lead() : join.follow();
}

}  // namespace ringops
