// How bytes and news of faults travel between ranks. The collectives use nothing else.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ringops/store.h"

namespace ringops {

/// What a rank was asked to do. It travels with every message, and the receiver compares it with
/// its own before it reads the data.
struct Call {
  uint64_t sequence = 0;  ///< Counts the group's collectives, from 1.
  uint64_t count = 0;     ///< Elements in each input.
  uint32_t inputs = 0;    ///< Arrays from each rank.
  uint32_t dtype = 0;     ///< The DLPack code, plus 256 times the bits.
  uint16_t collective = 0;
  uint16_t op = 0;
  uint32_t algorithm = 0;
};

/// A received message. `data` is null if none came in time.
struct Message {
  Call call;
  const void* data = nullptr;
  size_t bytes = 0;
};

/// What is known of a rank.
struct RankStatus {
  Call call;                ///< The last call that it began.
  uint64_t finished = 0;    ///< The sequence number of the last call that it completed.
  uint64_t heartbeats = 0;  ///< Rises for as long as it is waiting in a call.
  bool gone = false;        ///< It has closed the group, or its process has ended.
};

enum class FaultKind { mismatch, peer_lost, timeout };

/// Why a group stopped working.
struct Fault {
  FaultKind kind = FaultKind::peer_lost;
  uint64_t sequence = 0;  ///< The first call that cannot complete.
  std::vector<int> ranks;
  std::string message;
};

/// Ordered, bounded channels between every two ranks, and a board on which ranks post their state.
///
/// Messages are written and read in the transport's own buffers, so that a reduction can go from
/// one channel to the next with no copy. A wait may end early, and never outlasts `patience`.
/// One thread at a time moves messages; report and leave may come from any.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// The largest message: a multiple of 64, the same on every rank.
  virtual size_t message_bytes() const = 0;

  /// How many unread messages a channel holds: at least 2, the same on every rank.
  virtual int channel_depth() const = 0;

  /// A buffer of message_bytes() for the next message to `peer`, or null if the channel is full.
  virtual void* reserve(int peer, std::chrono::nanoseconds patience) = 0;

  /// Sends the first `bytes` of the reserved buffer.
  virtual void send(int peer, const Call& call, size_t bytes) = 0;

  /// The oldest message from `peer`, which stays valid until it is released.
  virtual Message receive(int peer, std::chrono::nanoseconds patience) = 0;
  virtual void release(int peer) = 0;

  /// Post this rank's state, for the others to read with status().
  virtual void begin(const Call& call) = 0;
  virtual void finish(uint64_t sequence) = 0;
  virtual void heartbeat() = 0;
  virtual void leave() = 0;
  virtual RankStatus status(int rank) = 0;

  /// Tells every rank of a fault, and returns the group's first, which may be another's.
  virtual Fault report(const Fault& fault) = 0;

  /// The group's first fault, if any has been reported.
  virtual std::optional<Fault> fault() = 0;
};

/// The most ranks that may share memory.
constexpr int kMaxSharedMemoryRanks = 256;

/// Joins `size` processes of one user on one host, and returns when all of them have called it.
std::shared_ptr<Transport> connect_shared_memory(Store& store, int rank, int size,
                                                 std::chrono::milliseconds timeout);

}  // namespace ringops
