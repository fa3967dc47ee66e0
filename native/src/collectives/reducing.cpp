// The algorithms that reduce. Each result is either computed once and copied, or computed by
// several ranks from the same operands in the same order, so all ranks end with the same bits.
#include "collectives/algorithms.h"
#include "collectives/device_reducer.h"
#include "collectives/ring.h"

namespace ringops {
namespace {

// Nothing is known of a caller's function, so it takes the route that computes each result once.
Algorithm allowed(Algorithm algorithm, const Combiner& combiner) {
  return combiner.is_custom() ? Algorithm::ring : algorithm;
}

/// Sends each rank the values that it is to reduce, and reduces this one's in rank order.
void direct_reduce(Exchange& exchange, Blocks values_for, const Span& result,
                   const Combiner& combiner) {
  const int last = exchange.size() - 1;
  for (int step = 1; step <= last; ++step) {
    const int peer = exchange.neighbour(step);
    exchange.send(peer, values_for(peer));
  }
  const ChunkReducer reducer(exchange, combiner);
  const Span own = values_for(exchange.rank());
  const size_t count = reducer.count_of(own);
  const char* partial = nullptr;
  for (int rank = 0; rank <= last; ++rank) {
    const bool mine = rank == exchange.rank();
    const char* values = mine ? reducer.load(own) : exchange.receive(rank, own.bytes);
    if (rank == last) {
      reducer.fold_last(result, partial, values);
    } else if (rank == 0 && combiner.starts_as_is()) {
      partial = values;
    } else {
      rank == 0 ? combiner.start(reducer.accumulator(), values, count)
                : combiner.fold(reducer.accumulator(), partial, values, count);
      partial = reducer.accumulator();
    }
  }
  for (int step = 1; step <= last; ++step) exchange.release(exchange.neighbour(step));
}

/// Recursive doubling among the largest power of two of the ranks, which stand in for the rest.
/// Returns the partial over all ranks.
const char* doubling_reduce(Exchange& exchange, const Span& data, const Combiner& combiner) {
  const ChunkReducer reducer(exchange, combiner);
  const size_t count = reducer.count_of(data);
  const Span partial{reducer.accumulator(), reducer.partial_bytes(data)};
  combiner.start(partial.data, reducer.load(data), count);

  const int rank = exchange.rank();
  int core = 1;
  while (2 * core <= exchange.size()) core *= 2;
  const auto merge_from = [&](int peer) {
    const char* theirs = exchange.receive(peer, partial.bytes);
    rank < peer ? combiner.merge(partial.data, partial.data, theirs, count)
                : combiner.merge(partial.data, theirs, partial.data, count);
    exchange.release(peer);
  };
  if (rank >= core) {
    exchange.send(rank - core, partial);
    exchange.receive_into(rank - core, partial);
    return partial.data;
  }
  const bool stands_in = rank + core < exchange.size();
  if (stands_in) merge_from(rank + core);
  for (int bit = 1; bit < core; bit *= 2) {
    exchange.send(rank ^ bit, partial);
    merge_from(rank ^ bit);
  }
  if (stands_in) exchange.send(rank + core, partial);
  return partial.data;
}

// A share gathers each rank's values on its first lap, is finished by one rank, and is copied to
// the rest on its second.
void ring_allreduce(Exchange& exchange, const Span& data, const Span& result,
                    const Combiner& combiner) {
  ReducingRing ring(exchange, combiner);
  DeviceReducer device(exchange, combiner);
  const size_t ranks = exchange.size(), item = combiner.item(), chunk = ring.chunk_bytes() / item;
  const int finishing = exchange.size() - 1;
  const size_t round_count = chunk * ring.chunks_in_share() * ranks;
  in_pieces(0, data.bytes / item, round_count, [&](size_t round, size_t length) {
    for (int step = 0; step <= 2 * finishing; ++step) {
      const size_t share = exchange.neighbour(-(step % exchange.size()));
      const size_t begin = round + length * share / ranks;
      const size_t end = round + length * (share + 1) / ranks;
      const Span whole = data.part(begin * item, (end - begin) * item);
      if (step != 0 && step <= finishing && device.takes(whole)) {
        step < finishing
            ? device.receive_reduce_send(whole)
            : device.receive_reduce_keep(whole, result.part(begin * item, whole.bytes), true);
        continue;
      }
      in_pieces(begin, end, chunk, [&](size_t start, size_t count) {
        const Span mine = data.part(start * item, count * item);
        if (step == 0) return ring.start_send(mine);
        if (step < finishing) return ring.receive_reduce_send(mine);
        const Span out = result.part(start * item, count * item);
        if (step == finishing) return ring.receive_reduce_keep(mine, out), ring.send(out);
        if (step < 2 * finishing) return ring.receive_keep_send(out);
        ring.receive_keep(out);
      });
    }
  });
}

// The first lap alone, started so that each share ends at its owner.
void ring_reduce_scatter(Exchange& exchange, const Span& data, const Span& result,
                         const Combiner& combiner) {
  ReducingRing ring(exchange, combiner);
  DeviceReducer device(exchange, combiner);
  const size_t chunk = ring.chunk_bytes();
  const int last = exchange.size() - 1;
  in_pieces(0, result.bytes, chunk * ring.chunks_in_share(), [&](size_t round, size_t length) {
    for (int step = 0; step <= last; ++step) {
      const Span block = data.share(exchange.neighbour(-1 - step), exchange.size());
      if (const Span whole = block.part(round, length); step != 0 && device.takes(whole)) {
        step < last ? device.receive_reduce_send(whole)
                    : device.receive_reduce_keep(whole, result.part(round, length));
        continue;
      }
      in_pieces(round, round + length, chunk, [&](size_t at, size_t bytes) {
        if (step == 0) return ring.start_send(block.part(at, bytes));
        if (step < last) return ring.receive_reduce_send(block.part(at, bytes));
        ring.receive_reduce_keep(block.part(at, bytes), result.part(at, bytes));
      });
    }
  });
}

// Every chunk makes one lap, which ends at the root.
void ring_reduce(Exchange& exchange, const Span& data, const Span& result, int root,
                 const Combiner& combiner) {
  ReducingRing ring(exchange, combiner);
  DeviceReducer device(exchange, combiner);
  const bool starts = exchange.neighbour(-1) == root, ends = exchange.rank() == root;
  if (!starts && device.takes(data)) {
    ends ? device.receive_reduce_keep(data, result) : device.receive_reduce_send(data);
  } else {
    in_pieces(0, data.bytes, ring.chunk_bytes(), [&](size_t at, size_t bytes) {
      const Span chunk = data.part(at, bytes);
      if (ends) return ring.receive_reduce_keep(chunk, result.part(at, bytes));
      starts ? ring.start_send(chunk) : ring.receive_reduce_send(chunk);
    });
  }
  synchronise(exchange);
}

}  // namespace

void reduce_alone(const Span& data, const Span& result, const Combiner& combiner) {
  if (!combiner.is_logical()) return copy(result, data);
  alignas(64) char buffer[16 << 10];
  in_pieces(0, data.bytes, sizeof buffer, [&](size_t at, size_t bytes) {
    data.part(at, bytes).read(buffer);
    combiner.to_truth_values(buffer, bytes);
    result.part(at, bytes).write(buffer);
  });
}

// Each chunk passes from rank 0 to the last, so the latency grows with the group.
void reduce_prefixes(Exchange& exchange, const Span& data, const Span& result,
                     const Combiner& combiner) {
  ReducingRing ring(exchange, combiner);
  in_pieces(0, data.bytes, ring.chunk_bytes(), [&](size_t at, size_t bytes) {
    const Span chunk = data.part(at, bytes), out = result.part(at, bytes);
    if (exchange.rank() == 0) return ring.start_send(chunk), reduce_alone(chunk, out, combiner);
    if (exchange.neighbour(1) == 0) return ring.receive_reduce_keep(chunk, out);
    ring.receive_reduce_send(chunk, &out);
  });
  synchronise(exchange);
}

void reduce_everywhere(Exchange& exchange, const Span& data, const Span& result,
                       const Combiner& combiner, Algorithm algorithm) {
  const ChunkReducer reducer(exchange, combiner);
  switch (choose_route(exchange, reducer.partial_bytes(data), allowed(algorithm, combiner))) {
    case Route::direct:
      return direct_reduce(exchange, [&](int) { return data; }, result, combiner);
    case Route::doubling:
      return in_pieces(0, data.bytes, reducer.chunk_bytes(), [&](size_t at, size_t bytes) {
        reducer.store(result.part(at, bytes),
                      doubling_reduce(exchange, data.part(at, bytes), combiner));
      });
    case Route::ring:
      return ring_allreduce(exchange, data, result, combiner);
  }
}

void reduce_shares(Exchange& exchange, const Span& data, const Span& result,
                   const Combiner& combiner, Algorithm algorithm) {
  const auto share_of = [&](int rank) { return data.share(rank, exchange.size()); };
  const ChunkReducer reducer(exchange, combiner);
  const size_t each = reducer.partial_bytes(result);
  switch (choose_route(exchange, each, each * exchange.size(), allowed(algorithm, combiner))) {
    case Route::direct:
      return direct_reduce(exchange, share_of, result, combiner);
    case Route::doubling:
      return reducer.store(result,
                           doubling_reduce(exchange, data, combiner) + exchange.rank() * each);
    case Route::ring:
      return ring_reduce_scatter(exchange, data, result, combiner);
  }
}

void reduce_at(Exchange& exchange, const Span& data, const Span& result, int root,
               const Combiner& combiner, Algorithm algorithm) {
  const auto values_for = [&](int rank) { return rank == root ? data : Span{}; };
  const ChunkReducer reducer(exchange, combiner);
  const size_t bytes = reducer.partial_bytes(data);
  switch (choose_route(exchange, bytes, bytes, allowed(algorithm, combiner))) {
    case Route::direct:
      return direct_reduce(exchange, values_for, result, combiner);
    case Route::doubling:
      return reducer.store(result, doubling_reduce(exchange, data, combiner));
    case Route::ring:
      return ring_reduce(exchange, data, result, root, combiner);
  }
}

}  // namespace ringops
