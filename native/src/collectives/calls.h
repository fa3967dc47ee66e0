// The two ways to make a collective call. Each takes a function that checks the arguments, and
// returns a Plan of the work. A plan holds copies of what describes its tensors, and reads their
// elements only when it runs, which is after every earlier call has written them.
#pragma once

#include "collectives/group_state.h"

namespace ringops {

using detail::GroupState;

template <typename Body>
struct Plan {
  int64_t bytes;  // About how much it moves.
  Body body;      // As for make_job.
};

template <typename Body>
Plan(int64_t, Body) -> Plan<Body>;

template <typename Planner, typename... Arguments>
auto run_call(Planner planner, Context& context, const Arguments&... arguments) {
  GroupState& group = GroupState::of(context);
  const detail::GroupUse use(group);
  const auto plan =
      detail::refuse_on_error(group, false, [&] { return planner(context, arguments...); });
  return detail::abandon_on_error(group, [&] {
    const detail::CallQueue::Turn turn(group.queue);
    return plan.body(group);
  });
}

template <typename Planner, typename... Arguments>
Request start_call(Planner planner, Context& context, const Arguments&... arguments) {
  GroupState& group = GroupState::of(context);
  const detail::GroupUse use(group);
  auto plan = detail::refuse_on_error(group, false, [&] { return planner(context, arguments...); });
  std::shared_ptr<detail::Job> job = detail::make_job(std::move(plan.body), plan.bytes);
  detail::abandon_on_error(group, [&] { group.queue.submit(job); });
  return {group.shared_from_this(), std::move(job)};
}

}  // namespace ringops
