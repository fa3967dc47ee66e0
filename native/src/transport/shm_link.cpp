// Each channel is a ring of slots with one writer and one reader. A rank that must wait sets its
// `asleep` word and sleeps on it; whoever changes what it waits for clears the word and wakes it.
// Both sides write before they read, in sequential consistency, so no wake-up is lost.
#include "transport/shm_link.h"

#include <sys/mman.h>
#include <unistd.h>

#include "transport/store_chooser.h"
#include "transport/wire.h"

namespace ringops {
namespace {

static_assert(std::atomic<uint32_t>::is_always_lock_free, "a lock would not be shared");

// Two cache lines, which the prefetcher fetches as a pair.
constexpr size_t kApart = 128;

// Messages from these sizes up may be streamed. A long one costs less for each byte.
constexpr size_t kShortStream = 4 << 10, kLongStream = 32 << 10;

/// All zeros is the initial state. The slots follow it.
struct Channel {
  alignas(kApart) std::atomic<uint32_t> released;
  alignas(kApart) std::atomic<uint32_t> reader_asleep;
  std::atomic<uint32_t> writer_asleep;
};

/// The data follows it, or if that is tiny shares its cache line.
struct alignas(64) Slot {
  Call call;
  uint32_t bytes;
  std::atomic<uint32_t> number;  // Of the message in it, counting the channel's from 1.
  char tiny[8];

  char* data(size_t length) { return length <= sizeof tiny ? tiny : (char*)(this + 1); }
};

static_assert(sizeof(Slot) == 64);

size_t slot_bytes(const Geometry& geometry) { return kApart + geometry.message_bytes; }

size_t channel_bytes(const Geometry& geometry) {
  return sizeof(Channel) + geometry.slots * slot_bytes(geometry);
}

/// One rank's place in a channel.
class Cursor {
 public:
  Cursor(char* memory, const Geometry& geometry)
      : channel(*reinterpret_cast<Channel*>(memory)),
        first_(memory + sizeof(Channel)),
        end_(memory + channel_bytes(geometry)),
        stride_(slot_bytes(geometry)),
        place_(first_) {}

  Slot& slot() const { return *reinterpret_cast<Slot*>(place_); }

  /// Moves to the next slot, and returns how many it has passed. The count may wrap.
  uint32_t advance() {
    if ((place_ += stride_) == end_) place_ = first_;
    return ++passed;
  }

  Channel& channel;
  uint32_t passed = 0;

 private:
  char* const first_;
  char* const end_;
  const size_t stride_;
  char* place_;
};

class ShmLink final : public Link {
 public:
  ShmLink(std::shared_ptr<Segment> segment, bool lower_rank, Socket wakeup, pid_t peer_process)
      : segment_(std::move(segment)),
        wakeup_(std::move(wakeup)),
        peer_process_(peer_process),
        geometry_(segment_->geometry()),
        out_(segment_->channel(lower_rank), geometry_),
        in_(segment_->channel(!lower_rank), geometry_) {}

  char* reserve(size_t bytes) override { return has_room() ? out_.slot().data(bytes) : nullptr; }

  void commit(const Call& call, size_t bytes) override {
    Slot& slot = out_.slot();
    slot.call = call;
    slot.bytes = bytes;
    slot.number = out_.advance();
    wake(out_.channel.reader_asleep);
  }

  bool send(const Call& call, const char* data, size_t bytes) override {
    char* buffer = reserve(bytes);
    if (!buffer) return false;
    bytes < kShortStream ? cpu::copy_bytes(buffer, data, bytes)
                         : choosers_[bytes >= kLongStream].copy(buffer, data, bytes);
    commit(call, bytes);
    return true;
  }

  bool prefers_streaming() const override { return choosers_[1].streams(); }

  const Envelope* peek() override {
    if (!has_message()) return nullptr;
    envelope_ = {in_.slot().call, in_.slot().bytes};
    if (envelope_.bytes > geometry_.message_bytes) Reader::garbled();
    return &envelope_;
  }

  const char* read() override { return in_.slot().data(envelope_.bytes); }

  void release() override {
    in_.channel.released = in_.advance();
    wake(in_.channel.writer_asleep);
  }

  void sleep(Need need, std::chrono::nanoseconds limit) override {
    if (arm(need)) futex_wait(asleep_for(need), 1, limit);
    asleep_for(need) = 0;
  }

  pollfd event(Need) const override { return {hung_up_ ? -1 : wakeup_.get(), POLLIN, 0}; }

  bool arm(Need need) override {
    asleep_for(need) = 1;
    return !(need == Need::message ? has_message() : has_room());
  }

  void disarm(bool woken) override {
    in_.channel.reader_asleep = out_.channel.writer_asleep = 0;
    if (!woken) return;
    char bytes[64];
    const ssize_t got = recv(wakeup_.get(), bytes, sizeof bytes, 0);
    hung_up_ |= got == 0 || (got < 0 && !would_block());
  }

  pid_t peer_process() const override { return peer_process_; }
  bool cheap_to_poll() const override { return true; }

 private:
  std::atomic<uint32_t>& asleep_for(Need need) {
    return need == Need::message ? in_.channel.reader_asleep : out_.channel.writer_asleep;
  }

  void wake(std::atomic<uint32_t>& asleep) {
    if (asleep == 0 || asleep.exchange(0) == 0) return;
    if (!wakeup_) return futex_wake(asleep, 1);
    ::send(wakeup_.get(), "w", 1, MSG_NOSIGNAL);
  }

  bool has_message() const { return in_.slot().number == in_.passed + 1; }

  bool has_room() {
    if (out_.passed - known_released_ == geometry_.slots) known_released_ = out_.channel.released;
    return out_.passed - known_released_ < geometry_.slots;
  }

  const std::shared_ptr<Segment> segment_;
  const Socket wakeup_;
  const pid_t peer_process_;
  bool hung_up_ = false;
  const Geometry geometry_;
  Cursor out_;
  Cursor in_;
  uint32_t known_released_ = 0;  // Saves reading the peer's cache line on most sends.
  Envelope envelope_;
  StoreChooser choosers_[2];
};

}  // namespace

Descriptor Segment::create(const Geometry& geometry) {
  Descriptor memory(memfd_create("ringops", MFD_CLOEXEC));
  if (!memory || ftruncate(memory.get(), 2 * channel_bytes(geometry)) != 0) {
    throw_errno("create shared memory");
  }
  return memory;
}

Segment::Segment(const Descriptor& memory, const Geometry& geometry) : geometry_(geometry) {
  const size_t bytes = 2 * channel_bytes(geometry);
  if (lseek(memory.get(), 0, SEEK_END) != off_t(bytes)) Reader::garbled();
  void* base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (base == MAP_FAILED) throw_errno("map shared memory");
  base_ = static_cast<char*>(base);
  madvise(base, bytes, MADV_DONTFORK);  // A forked child must not keep the memory alive.
}

Segment::~Segment() { munmap(base_, 2 * channel_bytes(geometry_)); }

char* Segment::channel(bool from_lower_rank) const {
  return base_ + (from_lower_rank ? 0 : channel_bytes(geometry_));
}

std::unique_ptr<Link> make_shm_link(std::shared_ptr<Segment> segment, bool lower_rank,
                                    Socket wakeup, pid_t peer_process) {
  return std::make_unique<ShmLink>(std::move(segment), lower_rank, std::move(wakeup), peer_process);
}

}  // namespace ringops
