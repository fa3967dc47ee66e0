// The state behind a Context.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <new>
#include <vector>

#include "collectives/call_queue.h"
#include "collectives/messenger.h"
#include "collectives/single_copy.h"
#include "network/network.h"
#include "ringops/context.h"

namespace ringops::detail {

/// The Context, each call in progress and each background thread are its *users*. Closing removes
/// the first, and the last to leave frees the network, so none of them ever loses it.
struct GroupState : std::enable_shared_from_this<GroupState> {
  static GroupState& of(Context& context) { return *context.state_; }

  bool closing() const { return closing_; }
  bool inherited() const { return size > 1 && fork_count() != forks_; }
  void close();

  /// As Context's, for a user.
  void abandon(const std::string& reason);
  void refuse(const std::string& reason, bool message);

  std::chrono::milliseconds timeout_of_collectives() const {
    const std::chrono::milliseconds own = collective_timeout;
    return own.count() != 0 ? own : timeout.load();
  }

  int rank = 0;
  int size = 1;
  std::atomic<std::chrono::milliseconds> timeout{std::chrono::minutes(10)};
  std::atomic<std::chrono::milliseconds> collective_timeout{std::chrono::milliseconds(0)};

  /// Null in a group of one.
  std::unique_ptr<Network> network;
  CallQueue queue{*this};
  Messenger messenger{*this};

  // For the collective in progress.
  SingleCopyChooser single_copy;
  std::unique_ptr<char[]> scratch;
  std::vector<int> unflushed;  // Ranks whose links still hold what this one has sent.

 private:
  friend class GroupUse;

  bool enter();
  void leave();

  std::atomic<int> users_{1};
  std::atomic<bool> closing_{false};
  const uint64_t forks_ = fork_count();
};

/// Makes this thread a user of the group. Both forms throw if the group is another process's.
class GroupUse {
 public:
  /// Throws if the group is closed.
  explicit GroupUse(GroupState& group);

  /// False only if the group's last user has left.
  GroupUse(GroupState& group, std::nothrow_t);
  explicit operator bool() const { return group_; }

  GroupUse(const GroupUse&) = delete;
  GroupUse& operator=(const GroupUse&) = delete;
  ~GroupUse();

 private:
  GroupState* group_ = nullptr;
};

std::shared_ptr<Context> make_context(std::unique_ptr<Network> network,
                                      std::chrono::milliseconds timeout);

/// Runs `body`, and if it throws for any reason, tells the other ranks not to wait.
template <typename Body>
auto abandon_on_error(GroupState& group, Body body) {
  try {
    return body();
  } catch (const std::exception& error) {
    group.abandon(error.what());
    throw;
  } catch (...) {
    group.abandon("an unknown exception");
    throw;
  }
}

/// Runs `check`, which sends nothing, and refuses the call if that throws.
template <typename Check>
auto refuse_on_error(GroupState& group, bool message, Check check) {
  try {
    return check();
  } catch (const DTypeError& error) {
    group.refuse(error.what(), message);
    throw;
  } catch (const std::invalid_argument& error) {
    group.refuse(error.what(), message);
    throw ArgumentError(error.what());
  } catch (const std::exception& error) {
    group.abandon(error.what());
    throw;
  }
}

}  // namespace ringops::detail
