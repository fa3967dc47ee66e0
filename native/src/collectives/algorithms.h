// The collectives on bytes, for groups of two or more. Each is written once, for every transport.
//
// In a ring, each rank sends only to the next and receives only from the one before. The data is
// taken in *rounds*. In a round each rank owns one *share*, of at most half a channel, and a step
// moves one share one place on, in *chunks* of one message each. So a rank can pass on one chunk
// while the next is arriving, no channel can fill up all round the ring, and the memory needed does
// not grow with the data.
//
// Small messages take fewer steps: one in a small group, where each rank sends to every other, and
// log2(size) in a large one.
//
// Every algorithm sends at least one message even for no data, and lets no rank finish before a
// chain of checked messages has reached it from every other. So a rank that returns knows that all
// ranks made the same call.
#pragma once

#include <cstddef>

#include "collectives/combiner.h"
#include "collectives/exchange.h"

namespace ringops {

/// The span that belongs to each rank.
using Blocks = FunctionRef<Span(int rank)>;

enum class Route { direct, doubling, ring };

/// The largest group in which every rank sends to every other for a small message.
constexpr int kDirectRanks = 8;

/// `each` is what a rank would send to each other in one step, and `whole` the longest message that
/// doubling would send.
inline Route choose_route(const Exchange& exchange, size_t each, size_t whole,
                          Algorithm algorithm) {
  if (algorithm == Algorithm::ring) return Route::ring;
  const Geometry& geometry = exchange.geometry();
  if (exchange.size() > kDirectRanks) {
    return whole <= geometry.message_bytes ? Route::doubling : Route::ring;
  }
  return each * (exchange.size() - 1) <= geometry.direct_bytes ? Route::direct : Route::ring;
}

/// For an algorithm whose doubling form sends all `bytes` in every step, a chunk at a time.
inline Route choose_route(const Exchange& exchange, size_t bytes, Algorithm algorithm) {
  const Route route = choose_route(exchange, bytes, 0, algorithm);
  if (route != Route::doubling) return route;
  const Geometry& geometry = exchange.geometry();
  const size_t ranks = exchange.size(), steps = 64 - __builtin_clzll(ranks - 1);
  const size_t chunks = bytes / geometry.message_bytes + 1;
  const size_t doubling = steps * (chunks * geometry.step_bytes + bytes);
  const size_t ring = 2 * ((ranks - 1) * geometry.step_bytes + bytes);
  return doubling < ring ? Route::doubling : Route::ring;
}

/// A result of this size would not stay in the cache, so it is written round it.
constexpr size_t kBypassBytes = 8 << 20;

/// Returns once every rank is known to be in this call.
void synchronise(Exchange& exchange);

/// Puts each rank's `mine` in its block, of at most `longest` bytes. `mine` is that block, or is
/// apart from all of them.
void gather_blocks(Exchange& exchange, const Span& mine, Blocks blocks, size_t longest,
                   Algorithm algorithm);

void broadcast_span(Exchange& exchange, const Span& data, int root, Algorithm algorithm);

/// Sends each rank its outgoing block, and receives its incoming one. With a `root`, only blocks
/// from or to that rank hold anything.
void trade_blocks(Exchange& exchange, Blocks outgoing, Blocks incoming,
                  std::optional<int> root = std::nullopt);

/// As trade_blocks, for a whole call and a group of any size.
void trade_and_finish(Exchange& exchange, Blocks outgoing, Blocks incoming,
                      std::optional<int> root = std::nullopt);

/// The reduction over one rank. In this and the next two, `result` is `data` or is apart from it.
void reduce_alone(const Span& data, const Span& result, const Combiner& combiner);

void reduce_everywhere(Exchange& exchange, const Span& data, const Span& result,
                       const Combiner& combiner, Algorithm algorithm);

/// Gives each rank the reduction over the ranks up to it.
void reduce_prefixes(Exchange& exchange, const Span& data, const Span& result,
                     const Combiner& combiner);

/// `result` is this rank's share of `data`, or is apart from it.
void reduce_shares(Exchange& exchange, const Span& data, const Span& result,
                   const Combiner& combiner, Algorithm algorithm);

/// The root's `result` is `data`, or is apart from it.
void reduce_at(Exchange& exchange, const Span& data, const Span& result, int root,
               const Combiner& combiner, Algorithm algorithm);

}  // namespace ringops
