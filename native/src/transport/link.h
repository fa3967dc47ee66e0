// How data travels between two ranks. The algorithms use nothing else.
#pragma once

#include <poll.h>
#include <sys/types.h>

#include <chrono>
#include <cstddef>

#include "cpu/elementwise.h"
#include "transport/call.h"

namespace ringops {

/// The same on every link of a group.
struct Geometry {
  size_t message_bytes;   // The largest message, a multiple of 64.
  size_t depth;           // How many unread messages each direction holds: at least 2.
  size_t slots;           // How many in shared memory: at least `depth`.
  size_t direct_bytes;    // The most that a rank sends, to all the others together, in one step.
  size_t step_bytes;      // What could be moved in the time that one step takes to start.
  bool one_host = false;  // Every link is in shared memory.
};

/// What a rank that cannot go on is waiting for.
enum class Need { message, room, flush };

/// An ordered, bounded channel each way. Only sleep() waits; the rest give null or false for "not
/// yet", and are then repeated with the same arguments. One thread at a time uses a link.
class Link {
 public:
  virtual ~Link() = default;

  /// The buffer of the next message, which commit() sends. With it, a reduction goes from one link
  /// to the next with no copy.
  virtual char* reserve(size_t bytes) = 0;
  virtual void commit(const Call& call, size_t bytes) = 0;

  /// Whether a reserved buffer is best written round the cache.
  virtual bool prefers_streaming() const { return false; }

  /// Sends from the caller's memory, which is free again on return.
  virtual bool send(const Call& call, const char* data, size_t bytes) {
    char* buffer = reserve(bytes);
    if (!buffer) return false;
    cpu::copy_bytes(buffer, data, bytes);
    commit(call, bytes);
    return true;
  }

  /// Moves sent messages on. True once they will arrive with no more help from this rank.
  virtual bool flush() { return true; }

  /// The envelope of the oldest message, whose length is at most the group's message_bytes.
  virtual const Envelope* peek() = 0;

  /// That message's data, valid until release().
  virtual const char* read() = 0;

  /// Puts that message's data, which is `bytes` long, in the caller's memory.
  virtual bool read_into(char* to, size_t bytes, bool bypass_cache) {
    const char* data = read();
    if (data) cpu::copy_bytes(to, data, bytes, bypass_cache);
    return data;
  }

  virtual void release() = 0;

  /// Gives up the CPU until the need may have been met, for at most `limit`.
  virtual void sleep(Need need, std::chrono::nanoseconds limit) = 0;

  /// What to poll for the need, so that one sleep can cover several links. No fd if there is none.
  virtual pollfd event(Need) const { return {-1, 0, 0}; }

  /// Prepares a sleep on event(need). False if the need has been met meanwhile.
  virtual bool arm(Need) { return true; }

  /// Ends that sleep, in which the event came or did not.
  virtual void disarm(bool) {}

  /// Given that the peer has gone: whether all that it sent has arrived.
  virtual bool exhausted() const { return true; }

  /// The peer's process, if it is on this host and this one can see it. Otherwise 0.
  virtual pid_t peer_process() const { return 0; }

  /// Whether asking again costs only a look at memory.
  virtual bool cheap_to_poll() const { return false; }
};

}  // namespace ringops
