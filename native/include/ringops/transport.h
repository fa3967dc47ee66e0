// For running the collectives over a message layer of your own, such as MPI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace ringops {

/// Carries messages between ranks. Those from one rank to another on one lane keep their order,
/// and lanes do not hold each other up. No method may wait for another rank, and the library calls
/// them one at a time. One that fails either throws, or returns false or nothing: the call in
/// progress then throws Cancelled.
///
/// The library still finds ranks that disagree, give up, close the group or fall silent. A rank's
/// death looks like silence, unless the layer itself ends the job.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// What Context::transport_to calls it.
  virtual std::string name() const = 0;

  /// Starts to send a message, which it must copy.
  virtual bool post(int peer, int lane, const uint8_t* data, size_t bytes) = 0;

  /// Moves messages on, and returns how many of those posted there are not yet delivered, or safe
  /// in the layer's own hands.
  virtual std::optional<int> unsent(int peer, int lane) = 0;

  /// A rank from which a message is waiting on the lane, or -1.
  virtual std::optional<int> sender(int lane) = 0;

  /// Moves the oldest message from `peer` into `buffer`, and returns its length: 0 if none has
  /// come. No message is empty, or longer than `capacity`.
  virtual std::optional<size_t> fetch(int peer, int lane, uint8_t* buffer, size_t capacity) = 0;
};

}  // namespace ringops
