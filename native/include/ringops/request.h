// Calls that go on after they have returned.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ringops/context.h"

namespace ringops {

namespace detail {
class Operation;
struct Completions;
}  // namespace detail

/// What a rank learns of an array that it did not describe beforehand.
struct Received {
  /// Of a message.
  int source = -1;
  int tag = 0;

  /// NumPy's name for the elements, or the sender's `type_name`.
  std::string dtype;
  int64_t item_size = 0;
  std::vector<int64_t> shape;

  /// The sender's, which the library only passes on.
  int kind = 0;

  /// If the array is a block from each rank, joined along the first axis: their lengths.
  std::vector<int64_t> lengths;

  /// The elements, dense and on the host, if the library allocated them.
  std::shared_ptr<char> memory;
  void* data() const { return memory.get(); }

  /// The size of all the elements. Throws if it is beyond any array's.
  size_t byte_count() const;
};

/// A call that has been started. It goes on by itself, whether or not the Request is kept, and its
/// tensors' memory must stay valid and untouched until it is done. Any thread may use it.
class Request {
 public:
  Request(std::shared_ptr<detail::GroupState> group, std::shared_ptr<detail::Operation> operation);

  /// Whether the call has finished or failed.
  bool done() const;

  /// Returns when the call has finished, or throws what it failed with.
  void wait() const;

  /// As `wait`, but returns false if the call is still going on after `limit`.
  bool wait_for(std::chrono::microseconds limit) const;

  /// The results of a call that has finished: of a receive or an `_alloc` call, and of a split.
  Received received() const;
  std::shared_ptr<Context> context() const;

  /// A message's timeout runs only while it is waited for. These bracket a wait that is made by
  /// other means, such as a CompletionQueue.
  void begin_await() const;
  void end_await() const;

 private:
  friend class CompletionQueue;

  bool wait_until(std::optional<std::chrono::steady_clock::time_point> end) const;

  std::shared_ptr<detail::GroupState> group_;
  std::shared_ptr<detail::Operation> operation_;
};

/// Lets one thread wait for any of many requests.
class CompletionQueue {
 public:
  CompletionQueue();

  /// Has `next` return `token`, once, when the request is done.
  void add(const Request& request, int64_t token);

  /// The token of a request that is done, or nothing if there is none within `limit`.
  std::optional<int64_t> next(std::chrono::milliseconds limit);

 private:
  std::shared_ptr<detail::Completions> completions_;
};

}  // namespace ringops
