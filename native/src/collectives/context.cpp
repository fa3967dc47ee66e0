#include "ringops/context.h"

#include <algorithm>

#include "collectives/algorithms.h"
#include "collectives/membership.h"
#include "transport/wire.h"

namespace ringops {
namespace detail {

void Membership::enter() {
  if (inherited()) {
    reject<std::logic_error>("the group belongs to the process that this one was forked from");
  }
  if (int state = 0; !state_.compare_exchange_strong(state, kInCall)) {
    if (state & kClosed) reject("the group is closed");
    reject<std::logic_error>("the group is already in a call; give each thread its own, by split");
  }
}

// Whichever of these two comes last frees the network, so a call never loses it.
void Membership::leave() {
  if (state_.fetch_sub(kInCall) & kClosed) release();
}

void Membership::close() {
  if (state_.fetch_or(kClosed) == 0) release();
}

void Membership::release() {
  const std::lock_guard lock(mutex);
  try {
    if (const std::unique_ptr<Network> last = std::move(network)) last->board().leave();
  } catch (const std::exception&) {
    // This may be a destructor's call. Ranks that a broken transport cannot tell will time out.
  }
  mailbox = {};
  scratch.reset();
}

std::shared_ptr<Context> make_context(std::unique_ptr<Network> network,
                                      std::chrono::milliseconds timeout) {
  const auto context = std::make_shared<Context>();
  Membership& membership = Membership::of(*context);
  membership.rank = network->board().rank();
  membership.size = network->board().size();
  membership.timeout = timeout;
  membership.network = std::move(network);
  return context;
}

}  // namespace detail

namespace {

struct Wish {
  int64_t has_color;
  int64_t color;
  int64_t key;
};

/// Each rank's `own`, which is equally long on all.
std::vector<std::string> exchange_wishes(Exchange& exchange, std::string own) {
  std::vector<std::string> all(exchange.size(), own);
  const auto block = [&](int rank) { return Span{all[rank].data(), own.size()}; };
  gather_blocks(exchange, {own.data(), own.size()}, block, own.size(), Algorithm::automatic);
  exchange.finish();
  return all;
}

}  // namespace

Context::Context() : membership_(std::make_unique<detail::Membership>()) {}

Context::~Context() {
  // A forked child has neither the network's thread nor its memory, so must not touch it.
  membership_->inherited() ? void(membership_.release()) : membership_->close();
}

int Context::rank() const { return membership_->rank; }
int Context::size() const { return membership_->size; }

std::string Context::transport_to(int peer) const {
  if (peer < 0 || peer >= size()) reject("rank is ", peer, "; expected 0 to ", size() - 1);
  if (peer == rank()) return "self";
  const std::lock_guard lock(membership_->mutex);
  if (!membership_->network) reject("the group is closed");
  return membership_->network->transport_to(peer);
}

std::shared_ptr<Context> Context::split(std::optional<int64_t> color, int64_t key) {
  return detail::abandon_on_error(*this, [&]() -> std::shared_ptr<Context> {
    Call call;
    call.collective = Collective::split;
    Exchange exchange(*this, call);
    if (size() == 1) return color ? std::make_shared<Context>() : nullptr;

    const std::unique_ptr<Offshoot> offshoot = membership_->network->branch();
    const Wish own{color.has_value(), color.value_or(0), key};
    const std::vector<std::string> all = exchange_wishes(exchange, pack(own) + offshoot->card());
    if (!color) return nullptr;

    const auto wish_of = [&](int rank) { return Reader(all[rank]).get<Wish>(); };
    std::vector<int> members;
    for (int other = 0; other < size(); ++other) {
      if (wish_of(other).has_color && wish_of(other).color == *color) members.push_back(other);
    }
    if (members.size() == 1) return std::make_shared<Context>();
    std::stable_sort(members.begin(), members.end(),
                     [&](int a, int b) { return wish_of(a).key < wish_of(b).key; });
    std::vector<std::string> cards;
    for (int member : members) cards.push_back(all[member].substr(sizeof(Wish)));
    const int place = std::find(members.begin(), members.end(), rank()) - members.begin();
    const std::chrono::milliseconds timeout = membership_->timeout;
    return detail::make_context(offshoot->connect(place, members, cards, timeout), timeout);
  });
}

void Context::abandon(const std::string& reason) {
  if (membership_->inherited()) return;
  const std::lock_guard lock(membership_->mutex);
  if (!membership_->network) return;
  Board& board = membership_->network->board();
  board.report(peers_lost(board.finished() + 1, {rank()}, "gave up: " + reason));
}

void Context::close() {
  if (!membership_->inherited()) membership_->close();
}

}  // namespace ringops
