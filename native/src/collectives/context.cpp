#include "ringops/context.h"

#include <algorithm>

#include "collectives/algorithms.h"
#include "collectives/group_state.h"
#include "transport/wire.h"

namespace ringops {
namespace detail {

void GroupState::enter() {
  if (inherited()) {
    reject<std::logic_error>("the group belongs to the process that this one was forked from");
  }
  if (int state = 0; !flags_.compare_exchange_strong(state, kInCall)) {
    if (state & kClosed) reject("the group is closed");
    reject<std::logic_error>("the group is already in a call; give each thread its own, by split");
  }
}

// Whichever of these two comes last frees the network, so a call never loses it.
void GroupState::leave() {
  if (flags_.fetch_sub(kInCall) & kClosed) release();
}

void GroupState::close() {
  if (flags_.fetch_or(kClosed) == 0) release();
}

void GroupState::release() {
  const std::lock_guard lock(mutex);
  try {
    if (const std::unique_ptr<Network> last = std::move(network)) last->status().leave();
  } catch (const std::exception&) {
    // This may be a destructor's call. Ranks that a broken transport cannot tell will time out.
  }
  mailbox = {};
  scratch.reset();
}

std::shared_ptr<Context> make_context(std::unique_ptr<Network> network,
                                      std::chrono::milliseconds timeout) {
  const auto context = std::make_shared<Context>();
  GroupState& group = GroupState::of(*context);
  group.rank = network->status().rank();
  group.size = network->status().size();
  group.timeout = timeout;
  group.network = std::move(network);
  return context;
}

}  // namespace detail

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

}  // namespace

Context::Context() : state_(std::make_unique<detail::GroupState>()) {}

Context::~Context() {
  // A forked child has neither the network's thread nor its memory, so must not touch it.
  state_->inherited() ? void(state_.release()) : state_->close();
}

int Context::rank() const { return state_->rank; }
int Context::size() const { return state_->size; }

std::string Context::transport_to(int peer) const {
  if (peer < 0 || peer >= size()) reject("rank is ", peer, "; expected 0 to ", size() - 1);
  if (peer == rank()) return "self";
  const std::lock_guard lock(state_->mutex);
  if (!state_->network) reject("the group is closed");
  return state_->network->transport_to(peer);
}

std::shared_ptr<Context> Context::split(std::optional<int64_t> color, int64_t key) {
  return detail::abandon_on_error(*this, [&]() -> std::shared_ptr<Context> {
    Call call;
    call.collective = Collective::split;
    Exchange exchange(*this, call);
    if (size() == 1) return color ? std::make_shared<Context>() : nullptr;

    const std::unique_ptr<PendingNetwork> pending = state_->network->prepare_split();
    const SplitChoice own{color.has_value(), color.value_or(0), key};
    const std::vector<std::string> all = exchange_choices(exchange, pack(own) + pending->address());
    if (!color) return nullptr;

    const auto choice_of = [&](int rank) { return Reader(all[rank]).get<SplitChoice>(); };
    std::vector<int> members;
    for (int other = 0; other < size(); ++other) {
      if (choice_of(other).has_color && choice_of(other).color == *color) members.push_back(other);
    }
    if (members.size() == 1) return std::make_shared<Context>();
    std::stable_sort(members.begin(), members.end(),
                     [&](int a, int b) { return choice_of(a).key < choice_of(b).key; });
    std::vector<std::string> addresses;
    for (int member : members) addresses.push_back(all[member].substr(sizeof(SplitChoice)));
    const int place = std::find(members.begin(), members.end(), rank()) - members.begin();
    const std::chrono::milliseconds timeout = state_->timeout;
    return detail::make_context(pending->connect(place, members, addresses, timeout), timeout);
  });
}

void Context::abandon(const std::string& reason) {
  if (state_->inherited()) return;
  const std::lock_guard lock(state_->mutex);
  if (!state_->network) return;
  GroupStatus& status = state_->network->status();
  status.report(peers_lost(status.finished() + 1, {rank()}, "gave up: " + reason));
}

void Context::close() {
  if (!state_->inherited()) state_->close();
}

}  // namespace ringops
