// The steps of a ring, each on one chunk.
#pragma once

#include "collectives/combiner.h"
#include "collectives/exchange.h"

namespace ringops {

class Ring {
 public:
  explicit Ring(Exchange& exchange, bool bypass_cache = false)
      : exchange_(exchange),
        next_(exchange.neighbour(1)),
        previous_(exchange.neighbour(-1)),
        bypass_cache_(bypass_cache) {}

  size_t chunks_in_share() const { return exchange_.geometry().depth / 2; }

  void send(const Span& chunk) { exchange_.send(next_, chunk); }

  void send_keep(const Span& source, const Span& chunk) {
    send(source);
    copy(chunk, source, bypass_cache_);
  }

  void receive_keep(const Span& chunk) { exchange_.receive_into(previous_, chunk, bypass_cache_); }

  void receive_keep_send(const Span& chunk) {
    if (!bypass_cache_ && !chunk.strided) {
      receive_keep(chunk);
      return send(chunk);
    }
    // Reading the chunk back would be slow.
    send_keep({const_cast<char*>(exchange_.receive(previous_, chunk.bytes)), chunk.bytes}, chunk);
    exchange_.release(previous_);
  }

 protected:
  Exchange& exchange_;
  const int next_;
  const int previous_;
  const bool bypass_cache_;
};

/// Does a Combiner's arithmetic on spans, with the exchange's scratch memory.
class ChunkReducer {
 public:
  ChunkReducer(Exchange& exchange, const Combiner& combiner)
      : exchange_(exchange), combiner_(combiner) {}

  size_t count_of(const Span& values) const { return combiner_.count_in(values.bytes); }
  size_t partial_bytes(const Span& values) const {
    return count_of(values) * combiner_.partial_item();
  }

  /// Of the values whose partial fills a message.
  size_t chunk_bytes() const {
    return exchange_.geometry().message_bytes / combiner_.partial_item() * combiner_.item();
  }

  /// Room for one partial.
  char* accumulator() const { return exchange_.scratch(1); }

  /// The values in dense memory, valid until the next load or store.
  const char* load(const Span& values) const {
    if (!values.strided) return values.data;
    values.read(exchange_.scratch(0));
    return exchange_.scratch(0);
  }

  void store(const Span& result, const char* partial) const {
    char* dense = result.strided ? exchange_.scratch(0) : result.data;
    combiner_.finish(dense, partial, count_of(result));
    result.write(dense);
  }

  /// Folds in the last rank's values, and stores the result.
  void fold_last(const Span& result, const char* partial, const char* values) const {
    const bool in_place = !result.strided && combiner_.partial_is_result();
    combiner_.fold(in_place ? result.data : accumulator(), partial, values, count_of(result));
    if (!in_place) store(result, accumulator());
  }

 private:
  Exchange& exchange_;
  const Combiner& combiner_;
};

/// A chunk is written just after it was read, so these never bypass the cache.
class ReducingRing : public Ring {
 public:
  ReducingRing(Exchange& exchange, const Combiner& combiner)
      : Ring(exchange), combiner_(combiner), reducer_(exchange, combiner) {}

  size_t chunk_bytes() const { return reducer_.chunk_bytes(); }

  void start_send(const Span& chunk) {
    if (combiner_.starts_as_is()) return send(chunk);
    const size_t bytes = reducer_.partial_bytes(chunk);
    combiner_.start(exchange_.reserve(next_, bytes), reducer_.load(chunk),
                    reducer_.count_of(chunk));
    exchange_.commit(next_, bytes);
  }

  /// Reduces straight from the incoming message into the outgoing one, and keeps that as a
  /// `result`, if there is one.
  void receive_reduce_send(const Span& chunk, const Span* result = nullptr) {
    const size_t bytes = reducer_.partial_bytes(chunk);
    const char* incoming = exchange_.receive(previous_, bytes);
    char* outgoing = exchange_.reserve(next_, bytes);
    combiner_.fold(outgoing, incoming, reducer_.load(chunk), reducer_.count_of(chunk),
                   !result && exchange_.prefers_streaming(next_));
    if (result) reducer_.store(*result, outgoing);
    exchange_.release(previous_);
    exchange_.commit(next_, bytes);
  }

  void receive_reduce_keep(const Span& chunk, const Span& result) {
    const char* incoming = exchange_.receive(previous_, reducer_.partial_bytes(chunk));
    reducer_.fold_last(result, incoming, reducer_.load(chunk));
    exchange_.release(previous_);
  }

 private:
  const Combiner& combiner_;
  const ChunkReducer reducer_;
};

}  // namespace ringops
