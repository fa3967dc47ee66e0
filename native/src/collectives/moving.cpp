// The algorithms that only move data.
#include <algorithm>

#include "collectives/algorithms.h"
#include "collectives/ring.h"

namespace ringops {
namespace {

void direct_allgather(Exchange& exchange, const Span& mine, Blocks blocks) {
  for (int step = 1; step < exchange.size(); ++step) exchange.send(exchange.neighbour(step), mine);
  copy(blocks(exchange.rank()), mine);
  for (int step = 1; step < exchange.size(); ++step) {
    const int peer = exchange.neighbour(-step);
    exchange.receive_into(peer, blocks(peer));
  }
}

// Bruck's algorithm: a rank holds its own block and those just before it, twice as many each step.
void doubling_allgather(Exchange& exchange, const Span& mine, Blocks blocks) {
  copy(blocks(exchange.rank()), mine);
  for (int held = 1; held < exchange.size(); held *= 2) {
    const int count = std::min(held, exchange.size() - held);
    const auto walk = [&](int first, auto visit) {
      size_t offset = 0;
      for (int back = first; back < first + count; ++back) {
        const Span block = blocks(exchange.neighbour(-back));
        visit(block, offset);
        offset += block.bytes;
      }
      return offset;
    };
    const auto bytes_from = [&](int first) { return walk(first, [](const Span&, size_t) {}); };
    const int to = exchange.neighbour(held), from = exchange.neighbour(-held);

    char* outgoing = exchange.reserve(to, bytes_from(0));
    exchange.commit(to, walk(0, [&](const Span& block, size_t at) { block.read(outgoing + at); }));
    const char* incoming = exchange.receive(from, bytes_from(held));
    walk(held, [&](const Span& block, size_t at) { block.write(incoming + at); });
    exchange.release(from);
  }
}

void ring_allgather(Exchange& exchange, const Span& mine, Blocks blocks, size_t longest) {
  Ring ring(exchange, longest * exchange.size() >= kBypassBytes);
  const size_t chunk = exchange.geometry().message_bytes;
  const int last = exchange.size() - 1;
  in_pieces(0, longest, chunk * ring.chunks_in_share(), [&](size_t round, size_t share) {
    for (int step = 0; step <= last; ++step) {
      const Span block = blocks(exchange.neighbour(-step));
      if (round != 0 && round >= block.bytes) continue;
      in_pieces(round, std::min(round + share, block.bytes), chunk, [&](size_t at, size_t length) {
        if (step == 0) return ring.send_keep(mine.part(at, length), block.part(at, length));
        if (step < last) return ring.receive_keep_send(block.part(at, length));
        ring.receive_keep(block.part(at, length));
      });
    }
  });
}

void direct_broadcast(Exchange& exchange, const Span& data, int root) {
  for (int step = 1; step < exchange.size(); ++step) {
    exchange.send(exchange.neighbour(step), exchange.rank() == root ? data : Span{});
  }
  for (int step = 1; step < exchange.size(); ++step) {
    const int peer = exchange.neighbour(-step);
    exchange.receive_into(peer, peer == root ? data : Span{});
  }
}

// A dissemination barrier, in which a message to a rank that lacks the data brings it.
void doubling_broadcast(Exchange& exchange, const Span& data, int root) {
  const int place = exchange.neighbour(-root);
  for (int held = 1; held < exchange.size(); held *= 2) {
    const bool gives = place < held && place + held < exchange.size();
    const bool gets = place >= held && place < 2 * held;
    exchange.send(exchange.neighbour(held), gives ? data : Span{});
    exchange.receive_into(exchange.neighbour(-held), gets ? data : Span{});
  }
}

void ring_broadcast(Exchange& exchange, const Span& data, int root) {
  Ring ring(exchange, data.bytes >= kBypassBytes);
  in_pieces(0, data.bytes, exchange.geometry().message_bytes, [&](size_t at, size_t length) {
    const Span chunk = data.part(at, length);
    if (exchange.rank() == root) return ring.send(chunk);
    exchange.neighbour(1) == root ? ring.receive_keep(chunk) : ring.receive_keep_send(chunk);
  });
  synchronise(exchange);
}

}  // namespace

void synchronise(Exchange& exchange) { broadcast_span(exchange, {}, 0, Algorithm::automatic); }

void gather_blocks(Exchange& exchange, const Span& mine, Blocks blocks, size_t longest,
                   Algorithm algorithm) {
  switch (choose_route(exchange, longest, longest * (exchange.size() / 2), algorithm)) {
    case Route::direct:
      return direct_allgather(exchange, mine, blocks);
    case Route::doubling:
      return doubling_allgather(exchange, mine, blocks);
    case Route::ring:
      const auto ring = [&] { ring_allgather(exchange, mine, blocks, longest); };
      const bool may_copy_once = algorithm == Algorithm::automatic &&
                                 exchange.geometry().one_host && exchange.size() <= kDirectRanks;
      if (!may_copy_once) return ring();
      return exchange.group().single_copy.gather(exchange, mine, blocks, longest, ring);
  }
}

void broadcast_span(Exchange& exchange, const Span& data, int root, Algorithm algorithm) {
  switch (choose_route(exchange, data.bytes, algorithm)) {
    case Route::direct:
      return direct_broadcast(exchange, data, root);
    case Route::doubling:
      return in_pieces(0, data.bytes, exchange.geometry().message_bytes,
                       [&](size_t at, size_t bytes) {
                         doubling_broadcast(exchange, data.part(at, bytes), root);
                       });
    case Route::ring:
      return ring_broadcast(exchange, data, root);
  }
}

// A rank trades with a few others at a time, a chunk with each in turn. A block ends with a short
// chunk, even an empty one, so two ranks that disagree on its length always notice.
void trade_blocks(Exchange& exchange, Blocks outgoing, Blocks incoming, std::optional<int> root) {
  const size_t chunk = exchange.geometry().message_bytes;
  const int rank = exchange.rank(), size = exchange.size();
  // In a small group, empty messages between the other pairs save synchronising afterwards.
  const bool sparse = root && size > kDirectRanks;
  const auto takes_part = [&](int peer) { return !sparse || peer == *root || rank == *root; };
  const Span own = outgoing(rank);
  const bool bypass = own.bytes * size >= kBypassBytes;

  for (int first = 1; first < size; first += kDirectRanks - 1) {
    const int end = std::min(first + kDirectRanks - 1, size);
    for (size_t at = 0, reach = 0; at <= reach; at += chunk) {
      for (int step = first; step < end; ++step) {
        const int peer = exchange.neighbour(step);
        const Span block = outgoing(peer);
        if (at <= block.bytes && takes_part(peer)) exchange.send(peer, block.piece(at, chunk));
        reach = std::max(reach, block.bytes);
      }
      if (first == 1 && at <= own.bytes) {
        copy(incoming(rank).piece(at, chunk), own.piece(at, chunk), bypass);
        reach = std::max(reach, own.bytes);
      }
      for (int step = first; step < end; ++step) {
        const int peer = exchange.neighbour(-step);
        const Span block = incoming(peer);
        if (at <= block.bytes && takes_part(peer)) {
          exchange.receive_into(peer, block.piece(at, chunk), bypass);
        }
        reach = std::max(reach, block.bytes);
      }
    }
  }
  if (sparse) synchronise(exchange);
}

void trade_and_finish(Exchange& exchange, Blocks outgoing, Blocks incoming,
                      std::optional<int> root) {
  if (exchange.size() == 1) return copy(incoming(0), outgoing(0));
  trade_blocks(exchange, outgoing, incoming, root);
  exchange.finish();
}

}  // namespace ringops
