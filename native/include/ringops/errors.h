// The library's exceptions. A wrong shape, axis or name is a plain std::invalid_argument.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace ringops {

/// An array's element type is unsupported, or differs from another's.
class DTypeError : public std::invalid_argument {
 public:
  explicit DTypeError(const std::string& message) : std::invalid_argument(message) {}
};

/// A collective, send or receive was given a wrong argument other than an element type.
class ArgumentError : public std::invalid_argument {
 public:
  explicit ArgumentError(const std::string& message) : std::invalid_argument(message) {}
};

/// An integer division met a zero divisor. Nothing was written.
class DivisionByZero : public std::domain_error {
 public:
  explicit DivisionByZero(const std::string& message) : std::domain_error(message) {}
};

/// A collective failed. Its output is unspecified, and every later call on the group throws.
class CollectiveError : public std::runtime_error {
 public:
  CollectiveError(const std::string& message, std::vector<int> ranks)
      : std::runtime_error(message), ranks_(std::move(ranks)) {}

  /// The ranks at fault, in ascending order.
  std::vector<int> ranks() const { return ranks_; }

 private:
  std::vector<int> ranks_;
};

/// The ranks did not all make the same call.
class MismatchError : public CollectiveError {
 public:
  using CollectiveError::CollectiveError;
};

/// A rank exited, was killed, or gave up on a call.
class PeerLostError : public CollectiveError {
 public:
  using CollectiveError::CollectiveError;
};

/// A rank froze, or did not reach the call in time.
class CollectiveTimeout : public CollectiveError {
 public:
  using CollectiveError::CollectiveError;
};

/// The interrupt hook ended a wait, or a custom reduction reported failure.
class Cancelled : public std::runtime_error {
 public:
  explicit Cancelled(const std::string& message) : std::runtime_error(message) {}
};

}  // namespace ringops
