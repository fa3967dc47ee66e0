// The reducing step of a ring, for a large chunk of a tensor that is on a device. Its messages are
// those of the host's step, so ranks may differ in where their tensors are.
#pragma once

#include <deque>

#include "collectives/ring.h"
#include "cuda/backend.h"

namespace ringops {

class DeviceReducer {
 public:
  DeviceReducer(Exchange& exchange, const Combiner& combiner)
      : exchange_(exchange), combiner_(combiner), reducer_(exchange, combiner) {}

  /// Whether this chunk is reduced on the device.
  bool takes(const Span& chunk) const {
    return chunk.stager() && combiner_.runs_on_devices() &&
           reducer_.partial_bytes(chunk) >= kOnDeviceThreshold &&
           exchange_.geometry().message_bytes <= cuda::kFoldBytes;
  }

  void receive_reduce_send(const Span& chunk) {
    receive_reduce(chunk, [&](const Pending& done) {
      send({done.partial, reducer_.partial_bytes(chunk.part(done.at, done.bytes))});
    });
  }

  /// With `then_send`, the result goes on to the next rank too.
  void receive_reduce_keep(const Span& chunk, const Span& result, bool then_send = false) {
    receive_reduce(chunk, [&](const Pending& done) {
      const Span finished{reducer_.accumulator(), done.bytes};
      reducer_.store(finished, done.partial);
      result.part(done.at, done.bytes).write(finished.data);
      if (then_send) send(finished);
    });
  }

 private:
  struct Pending {
    size_t at, bytes;
    char* partial;
  };

  void send(const Span& message) { exchange_.send(exchange_.neighbour(1), message); }

  /// The device folds one message while the next arrives.
  template <typename Deliver>
  void receive_reduce(const Span& chunk, Deliver deliver) {
    cuda::Stager& stager = *chunk.stager();
    std::deque<Pending> pending;
    const auto deliver_down_to = [&](size_t left) {
      for (; pending.size() > left; pending.pop_front()) {
        stager.await_fold(pending.front().partial);
        deliver(pending.front());
      }
    };
    in_pieces(0, chunk.bytes, reducer_.chunk_bytes(), [&](size_t at, size_t bytes) {
      deliver_down_to(cuda::kFoldsAtOnce - 1);
      char* const partial = stager.begin_fold();
      exchange_.receive_into(exchange_.neighbour(-1),
                             {partial, reducer_.partial_bytes(chunk.part(at, bytes))});
      stager.queue_fold(partial, combiner_.partial_type(), combiner_.op(), chunk.offset + at,
                        bytes);
      pending.push_back({at, bytes, partial});
    });
    deliver_down_to(0);
  }

  Exchange& exchange_;
  const Combiner& combiner_;
  const ChunkReducer reducer_;
};

}  // namespace ringops
