#include "collectives/single_copy.h"

#include <sys/uio.h>

#include <algorithm>

#include "collectives/algorithms.h"

namespace ringops {
namespace {

// The first call of either way finds the caches as the other left them, so the best of two counts.
constexpr unsigned kTrials = 2;
constexpr unsigned kShortPeriod = 16, kLongestPeriod = 512;

// The ranks report after this much of each block, so that no wait grows with the data.
constexpr size_t kRoundBytes = 4 << 20;

template <typename T>
using ByRank = std::array<T, kDirectRanks>;

template <typename T>
ByRank<T> tell_all(Exchange& exchange, T own) {
  ByRank<T> all{};
  const auto place = [&](int rank) {
    return Span{reinterpret_cast<char*>(&all[rank]), sizeof own};
  };
  all[exchange.rank()] = own;
  gather_blocks(exchange, place(exchange.rank()), place, sizeof own, Algorithm::automatic);
  return all;
}

/// Addresses in the sender's memory.
struct Offer {
  char* block;
  void* lease;
  uint64_t lease_value;  // Zero if the sender has a strided array, and so needs the ring.
};

/// A rank that fails leaves the call at once, and may then reuse its block while others are reading
/// it. So it first clears a word, which they read after the data.
class Lease {
 public:
  explicit Lease(std::atomic<uint64_t>& word) : word_(word) {
    word_ = Clock::now().time_since_epoch().count() | 1;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { word_ = 0; }

  Offer offer(const Span& block) const { return {block.data, &word_, word_}; }

 private:
  std::atomic<uint64_t>& word_;
};

bool read_offered(pid_t process, const Offer& offer, size_t at, const Span& place) {
  uint64_t lease = 0;
  const iovec here[] = {{place.data, place.bytes}, {&lease, sizeof lease}};
  const iovec there[] = {{offer.block + at, place.bytes}, {offer.lease, sizeof lease}};
  const ssize_t whole = place.bytes + sizeof lease;
  return process_vm_readv(process, here, 2, there, 2, 0) == whole && lease == offer.lease_value;
}

/// Returns whether every rank could read every block.
bool read_blocks(Exchange& exchange, const ByRank<Offer>& offers, const Span& mine, Blocks blocks,
                 size_t longest) {
  const bool bypass = longest * exchange.size() >= kBypassBytes;
  for (size_t at = 0; at < longest; at += kRoundBytes) {
    if (at < mine.bytes) {
      copy(blocks(exchange.rank()).piece(at, kRoundBytes), mine.piece(at, kRoundBytes), bypass);
    }
    uint8_t failed = 0;
    for (int step = 1; step < exchange.size() && !failed; ++step) {
      const int peer = exchange.neighbour(step);
      const Span block = blocks(peer);
      failed = at < block.bytes && !read_offered(exchange.process_of(peer), offers[peer], at,
                                                 block.piece(at, kRoundBytes));
    }
    if (tell_all(exchange, failed) != ByRank<uint8_t>{}) return false;
  }
  return true;
}

}  // namespace

void SingleCopyChooser::Choice::restart(bool single_copy) {
  const unsigned next = single_copy == copies_once ? 4 * period : kShortPeriod;
  *this = {single_copy, std::min(next, kLongestPeriod)};
}

void SingleCopyChooser::gather(Exchange& exchange, const Span& mine, Blocks blocks, size_t longest,
                               FunctionRef<void()> ring) {
  if (forbidden_) return ring();
  Choice& choice = choices_[63 - __builtin_clzll(longest)];
  const unsigned turn = choice.turn++;
  const bool timed = turn + kTrials >= choice.period;
  const bool copies_once = choice.copies_once != (turn >= choice.period);
  if (!copies_once && !timed) return ring();

  // The offers also bring the ranks together, so that no timing includes a wait for a late one.
  const Lease lease(lease_);
  const int size = exchange.size();
  bool dense = !mine.strided;
  for (int rank = 0; rank < size; ++rank) dense &= !blocks(rank).strided;
  const ByRank<Offer> offers = tell_all(exchange, dense ? lease.offer(mine) : Offer{});
  if (std::any_of(offers.begin(), offers.begin() + size,
                  [](const Offer& offer) { return offer.lease_value == 0; })) {
    choice.restart(false);
    return ring();
  }

  const Clock::time_point start = Clock::now();
  if (!copies_once) {
    ring();
  } else if (!read_blocks(exchange, offers, mine, blocks, longest)) {
    // It needs the right to trace the other process. Asking for that would give it to others too.
    forbidden_ = true;
    return ring();
  }
  if (!timed) return;
  float& cost = choice.costs[copies_once];
  cost = std::min(cost, float((Clock::now() - start).count()) / longest);
  if (choice.turn < choice.period + kTrials) return;

  float ring_total = 0, single_copy_total = 0;
  for (const auto& [by_ring, by_single_copy] : tell_all(exchange, choice.costs)) {
    ring_total += by_ring;
    single_copy_total += by_single_copy;
  }
  choice.restart(single_copy_total < ring_total);
}

}  // namespace ringops
