#include "ringops/context.h"

#include <algorithm>

#include "collectives/algorithms.h"
#include "collectives/calls.h"
#include "core/interrupt.h"
#include "transport/wire.h"

namespace ringops {
namespace {

struct SplitChoice {
  int64_t has_color;
  int64_t color;
  int64_t key;
};

/// Each rank's `own`, which is equally long on all.
std::vector<std::string> exchange_choices(Exchange& exchange, std::string own) {
  std::vector<std::string> all(exchange.size(), own);
  const auto block = [&](int rank) { return Span{all[rank].data(), own.size()}; };
  gather_blocks(exchange, {own.data(), own.size()}, block, own.size(), Algorithm::automatic);
  exchange.finish();
  return all;
}

std::shared_ptr<Context> run_split(GroupState& group, std::optional<int64_t> color, int64_t key) {
  Call call;
  call.collective = Collective::split;
  Exchange exchange(group, call);
  if (group.size == 1) return color ? std::make_shared<Context>() : nullptr;

  const std::unique_ptr<PendingNetwork> pending = group.network->prepare_split();
  const SplitChoice own{color.has_value(), color.value_or(0), key};
  const std::vector<std::string> all = exchange_choices(exchange, pack(own) + pending->address());
  if (!color) return nullptr;

  const auto choice_of = [&](int rank) { return Reader(all[rank]).get<SplitChoice>(); };
  std::vector<int> members;
  for (int other = 0; other < group.size; ++other) {
    if (choice_of(other).has_color && choice_of(other).color == *color) members.push_back(other);
  }
  if (members.size() == 1) return std::make_shared<Context>();
  std::stable_sort(members.begin(), members.end(),
                   [&](int a, int b) { return choice_of(a).key < choice_of(b).key; });
  std::vector<std::string> addresses;
  for (int member : members) addresses.push_back(all[member].substr(sizeof(SplitChoice)));
  const int place = std::find(members.begin(), members.end(), group.rank) - members.begin();
  const std::chrono::milliseconds timeout = group.timeout;
  return detail::make_context(pending->connect(place, members, addresses, timeout), timeout);
}

auto plan_split(Context&, std::optional<int64_t> color, int64_t key) {
  return Plan{int64_t(detail::kUrgentBytes),
              [=](GroupState& group) { return run_split(group, color, key); }};
}

}  // namespace

Context::Context() : state_(std::make_shared<GroupState>()) {}

Context::~Context() {
  // A forked child has neither the group's threads nor its memory, so must never free it.
  state_->inherited() ? void(new auto(state_)) : state_->close();
}

int Context::rank() const { return state_->rank; }
int Context::size() const { return state_->size; }

std::string Context::transport_to(int peer) const {
  if (peer < 0 || peer >= size()) reject("rank is ", peer, "; expected 0 to ", size() - 1);
  if (peer == rank()) return "self";
  const detail::GroupUse use(*state_);
  return state_->network->transport_to(peer);
}

std::shared_ptr<Context> Context::split(std::optional<int64_t> color, int64_t key) {
  return run_call(plan_split, *this, color, key);
}

Request isplit(Context& context, std::optional<int64_t> color, int64_t key) {
  return start_call(plan_split, context, color, key);
}

void Context::abandon(const std::string& reason) {
  if (state_->inherited()) return;
  if (const detail::GroupUse use(*state_, std::nothrow); use) state_->abandon(reason);
}

void Context::refuse(const std::string& reason, bool message) {
  if (state_->inherited()) return;
  if (const detail::GroupUse use(*state_, std::nothrow); use) state_->refuse(reason, message);
}

void Context::set_timeout(std::chrono::milliseconds timeout) {
  state_->timeout = checked_timeout(timeout);
}

void Context::set_collective_timeout(std::chrono::milliseconds timeout) {
  state_->collective_timeout = timeout.count() == 0 ? timeout : checked_timeout(timeout);
}

void Context::close() {
  if (!state_->inherited()) state_->close();
}

}  // namespace ringops
