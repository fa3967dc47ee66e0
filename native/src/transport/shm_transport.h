#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/system.h"
#include "ringops/transport.h"
#include "transport/segment.h"

namespace ringops::shm {

/// The transport between processes that map one Segment.
class ShmTransport final : public Transport {
 public:
  /// This process must hold the seat of `rank`.
  ShmTransport(std::shared_ptr<Segment> segment, int rank);
  ~ShmTransport() override { leave(); }

  int rank() const override { return rank_; }
  int size() const override { return segment_->size(); }
  size_t message_bytes() const override { return kSlotBytes; }
  int channel_depth() const override { return kSlots; }

  void* reserve(int peer, std::chrono::nanoseconds patience) override;
  void send(int peer, const Call& call, size_t bytes) override;
  Message receive(int peer, std::chrono::nanoseconds patience) override;
  void release(int peer) override;

  void begin(const Call& call) override;
  void finish(uint64_t sequence) override;
  void heartbeat() override { ++seat_.heartbeats; }
  void leave() override;
  RankStatus status(int rank) override;
  Fault report(const Fault& fault) override;
  std::optional<Fault> fault() override;

  /// Ends every rank's sleep, so that each looks at the board again.
  void wake_all();

  /// Waits until every seat is taken, for at most `patience`.
  void await_full_group(std::chrono::nanoseconds patience);

 private:
  struct Peer {
    uint64_t sent = 0;
    uint64_t known_released = 0;  // Saves reading the peer's cache line on most sends.
    uint64_t received = 0;
    Descriptor process;
  };

  template <typename Ready>
  bool await(Ready ready, std::chrono::nanoseconds patience);
  void wake(int rank);
  bool has_exited(int rank);

  const std::shared_ptr<Segment> segment_;
  const int rank_;
  Seat& seat_;
  const int pauses_;
  const uint64_t fork_count_;
  std::vector<Peer> peers_;
  std::mutex report_mutex_;
};

}  // namespace ringops::shm
