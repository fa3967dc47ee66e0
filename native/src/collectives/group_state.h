// The state behind a Context.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "collectives/mailbox.h"
#include "network/network.h"
#include "ringops/context.h"

namespace ringops::detail {

struct GroupState {
  static GroupState& of(Context& context) { return *context.state_; }

  /// Throws if the group is closed, in another call, or another process's.
  void enter();
  void leave();

  /// Whether the group has been closed during the call in progress.
  bool closing() const { return flags_ & kClosed; }
  bool inherited() const { return size > 1 && fork_count() != forks_; }
  void close();

  int rank = 0;
  int size = 1;
  std::chrono::milliseconds timeout{};

  /// Null in a group of one, and once closed. Outside a call, hold the mutex to use it.
  std::unique_ptr<Network> network;
  std::mutex mutex;

  // For the call in progress.
  Mailbox mailbox;
  std::unique_ptr<char[]> scratch;
  std::vector<int> unflushed;      // Ranks whose links still hold what this one has sent.
  bool crowded = false;            // Another thread took the CPU when this one last offered it.
  Clock::duration rest{};          // How long it last went without offering the CPU,
  Clock::time_point yield_from{};  // and until when.

 private:
  static constexpr int kInCall = 1, kClosed = 2;

  void release();

  std::atomic<int> flags_{0};
  const uint64_t forks_ = fork_count();
};

std::shared_ptr<Context> make_context(std::unique_ptr<Network> network,
                                      std::chrono::milliseconds timeout);

/// Runs `body`, and if it throws for any reason, tells the other ranks not to wait.
template <typename Body>
auto abandon_on_error(Context& context, Body body) {
  try {
    return body();
  } catch (const std::exception& error) {
    context.abandon(error.what());
    throw;
  } catch (...) {
    context.abandon("an unknown exception");
    throw;
  }
}

}  // namespace ringops::detail
