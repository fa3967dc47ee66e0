// The memory that a group shares: a header, a seat for each rank, and a channel for each ordered
// pair. It is an anonymous file, so it goes with the last process that maps it, and it is sparse,
// so only the channels in use take memory. All zeros is the initial state.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/system.h"
#include "ringops/transport.h"

namespace ringops::shm {

/// Two cache lines, which the prefetcher fetches as a pair.
constexpr size_t kApart = 128;

constexpr size_t kSlotBytes = 64 << 10;
constexpr int kSlots = 8;
constexpr size_t kCallWords = sizeof(Call) / sizeof(uint64_t);

struct alignas(kApart) Header {
  uint64_t layout;  // Tells builds with different layouts apart.
  int32_t size;
  std::atomic<int32_t> first_reporter;  // Its rank plus one.
};

/// Written once by its rank, and read only after first_reporter names that rank.
struct FaultRecord {
  FaultKind kind;
  uint64_t sequence;
  bool at_fault[kMaxSharedMemoryRanks];
  char message[1024];
};

struct Seat {
  // Read by every sender and receiver, and written only when the rank goes to sleep.
  alignas(kApart) std::atomic<uint32_t> asleep;
  std::atomic<int32_t> pid;
  std::atomic<uint32_t> left;

  // Written on every call, and read only by ranks that have waited a while.
  alignas(kApart) std::atomic<uint64_t> call_version;  // Odd while `call` is being changed.
  std::atomic<uint64_t> call[kCallWords];
  std::atomic<uint64_t> finished;
  std::atomic<uint64_t> heartbeats;

  alignas(kApart) FaultRecord fault;
};

struct alignas(kApart) Slot {
  std::atomic<uint64_t> number;  // Of the message in it, counting the channel's from 1.
  uint64_t bytes;
  Call call;
  alignas(64) char data[kSlotBytes];
};

struct Channel {
  alignas(kApart) std::atomic<uint64_t> released;
  Slot slots[kSlots];
};

/// A mapping of the segment.
class Segment {
 public:
  /// Makes the memory for `size` ranks.
  static Descriptor create(int size);

  /// Maps it. Throws if it was not made by create() in a build with the same layout.
  explicit Segment(const Descriptor& memory);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  int size() const { return size_; }
  Header& header() const { return *reinterpret_cast<Header*>(base_); }
  Seat& seat(int rank) const { return reinterpret_cast<Seat*>(base_ + sizeof(Header))[rank]; }
  Channel& channel(int from, int to) const {
    return reinterpret_cast<Channel*>(&seat(size_))[from * size_ + to];
  }

  /// Claims a rank's seat for this process. False if it is taken.
  bool take_seat(int rank) const;

  /// The ranks whose seats are not taken.
  std::vector<int> absent() const;

 private:
  int size_;
  char* base_;
};

}  // namespace ringops::shm
