#include "collectives/group_state.h"

namespace ringops::detail {
namespace {

// Of any group. A hook, a Transport or a reduction may close one from inside a call.
thread_local int uses_on_this_thread = 0;

}  // namespace

GroupUse::GroupUse(GroupState& group, std::nothrow_t) {
  if (group.inherited()) {
    reject<std::logic_error>("the group belongs to the process that this one was forked from");
  }
  if (!group.enter()) return;
  group_ = &group;
  ++uses_on_this_thread;
}

GroupUse::GroupUse(GroupState& group) : GroupUse(group, std::nothrow) {
  if (group.closing()) reject("the group is closed");
}

GroupUse::~GroupUse() {
  if (!group_) return;
  group_->leave();
  --uses_on_this_thread;
}

bool GroupState::enter() {
  for (int users = users_; users != 0;) {
    if (users_.compare_exchange_weak(users, users + 1)) return true;
  }
  return false;
}

void GroupState::leave() {
  if (--users_ != 0) return;
  queue.release();
  messenger.release();
  try {
    if (const std::unique_ptr<Network> last = std::move(network)) last->status().leave();
  } catch (const std::exception&) {
    // This may be a destructor's call. Ranks that a broken transport cannot tell will time out.
  }
  scratch.reset();
}

void GroupState::close() {
  // Inside a call, this thread may hold what the others need in order to end.
  const bool may_wait = uses_on_this_thread == 0;
  const GroupUse use(*this, std::nothrow);
  if (!use || closing_) return;
  if (may_wait) messenger.finish_sends();
  if (closing_.exchange(true)) return;
  queue.stop(may_wait);
  messenger.stop(may_wait);
  leave();
}

void GroupState::abandon(const std::string& reason) {
  if (!network) return;
  GroupStatus& status = network->status();
  status.report(peers_lost(status.finished() + 1, {rank}, "gave up: " + reason));
}

void GroupState::refuse(const std::string& reason, bool message) {
  if (!network || closing_) return;
  const auto body = [=](GroupState& group) { group.network->status().refuse(reason, message); };
  queue.submit_or_run(make_job(body, kUrgentBytes));
}

std::shared_ptr<Context> make_context(std::unique_ptr<Network> network,
                                      std::chrono::milliseconds timeout) {
  const auto context = std::make_shared<Context>();
  GroupState& group = GroupState::of(*context);
  group.rank = network->status().rank();
  group.size = network->status().size();
  group.timeout = timeout;
  group.network = std::move(network);
  group.messenger.open();
  return context;
}

}  // namespace ringops::detail
