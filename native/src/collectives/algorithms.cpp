// In a ring, each rank sends only to the next and receives only from the one before. The data is
// taken in *rounds*. In a round each rank owns one *share*, of at most half a channel, and a step
// moves one share one place on, in *chunks* of one message each. So a rank can pass on one chunk
// while the next is arriving, no channel can fill up all round the ring, and the memory needed does
// not grow with the data.
//
// Small messages go straight from every rank to every other, in one step instead of 2(P - 1).
#include "collectives/algorithms.h"

#include <algorithm>

#include "cpu/elementwise.h"

namespace ringops {
namespace {

using cpu::copy_bytes;
using detail::Exchange;

// The most that a rank sends, to all the others together, on the one-step path.
constexpr size_t kDirectBytes = 16 << 10;

// A gathered result of this size would not stay in the cache, so it is written round it.
constexpr size_t kBypassBytes = 16 << 20;

bool goes_direct(const Exchange& exchange, size_t bytes, Algorithm algorithm) {
  return algorithm == Algorithm::automatic && bytes <= exchange.message_bytes() &&
         bytes * (exchange.size() - 1) <= kDirectBytes;
}

void send_copy(Exchange& exchange, int peer, const char* from, size_t bytes) {
  copy_bytes(exchange.reserve(peer), from, bytes);
  exchange.send(peer, bytes);
}

/// Calls step(start, length) on consecutive pieces of a range, and once if it is empty.
template <typename Step>
void in_pieces(size_t begin, size_t end, size_t piece, Step step) {
  do {
    const size_t length = std::min(piece, end - begin);
    step(begin, length);
    begin += length;
  } while (begin < end);
}

/// The steps of the ring, each on one chunk.
class Ring {
 public:
  Ring(Exchange& exchange, bool bypass_cache)
      : exchange_(exchange),
        next_(exchange.neighbour(1)),
        previous_(exchange.neighbour(-1)),
        bypass_cache_(bypass_cache) {}

  size_t chunks_in_share() const { return exchange_.channel_depth() / 2; }

  void send_keep(const char* source, char* data, size_t bytes) {
    send_copy(exchange_, next_, source, bytes);
    if (source != data) copy_bytes(data, source, bytes, bypass_cache_);
  }

  void receive_send_keep(char* data, size_t bytes) {
    send_keep(exchange_.receive(previous_, bytes), data, bytes);
    exchange_.release(previous_);
  }

  void receive_keep(char* data, size_t bytes) {
    copy_bytes(data, exchange_.receive(previous_, bytes), bytes, bypass_cache_);
    exchange_.release(previous_);
  }

  void start_send(const Combiner& combiner, const char* data, size_t count) {
    combiner.start(exchange_.reserve(next_), data, count);
    exchange_.send(next_, count * combiner.partial_item());
  }

  void receive_reduce_send(const Combiner& combiner, const char* data, size_t count) {
    receive_reduce(combiner, data, count);
    exchange_.send(next_, count * combiner.partial_item());
  }

  void receive_reduce_finish_send(const Combiner& combiner, char* data, size_t count) {
    char* outgoing = receive_reduce(combiner, data, count);
    combiner.finish(data, outgoing, count);
    if (!combiner.partial_is_result()) copy_bytes(outgoing, data, count * combiner.item());
    exchange_.send(next_, count * combiner.item());
  }

 private:
  /// Reduces straight from the incoming message into the outgoing one, which it returns.
  char* receive_reduce(const Combiner& combiner, const char* data, size_t count) {
    const char* incoming = exchange_.receive(previous_, count * combiner.partial_item());
    char* outgoing = exchange_.reserve(next_);
    combiner.fold(outgoing, incoming, data, count);
    exchange_.release(previous_);
    return outgoing;
  }

  Exchange& exchange_;
  const int next_;
  const int previous_;
  const bool bypass_cache_;
};

void ring_allgather(Exchange& exchange, const char* mine, char* blocks, size_t bytes) {
  Ring ring(exchange, bytes * exchange.size() >= kBypassBytes);
  const size_t chunk = exchange.message_bytes();
  const int last = exchange.size() - 1;
  in_pieces(0, bytes, chunk * ring.chunks_in_share(), [&](size_t round, size_t share) {
    for (int step = 0; step <= last; ++step) {
      char* block = blocks + exchange.neighbour(-step) * bytes;
      in_pieces(round, round + share, chunk, [&](size_t start, size_t length) {
        if (step == 0) return ring.send_keep(mine + start, block + start, length);
        if (step < last) return ring.receive_send_keep(block + start, length);
        ring.receive_keep(block + start, length);
      });
    }
  });
}

// A share gathers each rank's values on its first lap, is finished by one rank, and is copied to
// the rest on its second. That is why all ranks end with the same bits.
void ring_allreduce(Exchange& exchange, char* data, size_t count, const Combiner& combiner) {
  Ring ring(exchange, false);  // A share is written just after it was read.
  const size_t ranks = exchange.size();
  const size_t item = combiner.item();
  const size_t chunk = exchange.message_bytes() / combiner.partial_item();
  const int finishing = exchange.size() - 1;
  in_pieces(0, count, chunk * ring.chunks_in_share() * ranks, [&](size_t round, size_t length) {
    for (int step = 0; step <= 2 * finishing; ++step) {
      const size_t share = exchange.neighbour(-(step % exchange.size()));
      const size_t begin = round + length * share / ranks;
      const size_t end = round + length * (share + 1) / ranks;
      in_pieces(begin, end, chunk, [&](size_t start, size_t elements) {
        char* mine = data + start * item;
        if (step == 0) return ring.start_send(combiner, mine, elements);
        if (step < finishing) return ring.receive_reduce_send(combiner, mine, elements);
        if (step == finishing) return ring.receive_reduce_finish_send(combiner, mine, elements);
        if (step < 2 * finishing) return ring.receive_send_keep(mine, elements * item);
        ring.receive_keep(mine, elements * item);
      });
    }
  });
}

void send_to_all(Exchange& exchange, const char* data, size_t bytes) {
  for (int step = 1; step < exchange.size(); ++step) {
    send_copy(exchange, exchange.neighbour(step), data, bytes);
  }
}

void direct_allgather(Exchange& exchange, const char* mine, char* blocks, size_t bytes) {
  send_to_all(exchange, mine, bytes);
  if (char* own = blocks + exchange.rank() * bytes; own != mine) copy_bytes(own, mine, bytes);
  for (int step = 1; step < exchange.size(); ++step) {
    const int peer = exchange.neighbour(-step);
    copy_bytes(blocks + peer * bytes, exchange.receive(peer, bytes), bytes);
    exchange.release(peer);
  }
}

// Every rank reduces everything, in rank order, so all get the same bits.
void direct_allreduce(Exchange& exchange, char* data, size_t count, const Combiner& combiner) {
  const size_t bytes = count * combiner.item();
  send_to_all(exchange, data, bytes);
  alignas(cpu::kMaxVectorBytes) char partials[2][kDirectBytes];
  for (int rank = 0; rank < exchange.size(); ++rank) {
    const bool mine = rank == exchange.rank();
    const char* values = mine ? data : exchange.receive(rank, bytes);
    if (rank == 0) {
      combiner.start(partials[0], values, count);
    } else {
      combiner.fold(partials[rank % 2], partials[(rank - 1) % 2], values, count);
    }
    if (!mine) exchange.release(rank);
  }
  combiner.finish(data, partials[(exchange.size() - 1) % 2], count);
}

}  // namespace

void gather_blocks(Exchange& exchange, const char* mine, char* blocks, size_t bytes,
                   Algorithm algorithm) {
  const bool direct = goes_direct(exchange, bytes, algorithm);
  (direct ? direct_allgather : ring_allgather)(exchange, mine, blocks, bytes);
}

void reduce_in_place(Exchange& exchange, char* data, size_t count, const Combiner& combiner,
                     Algorithm algorithm) {
  const bool direct = goes_direct(exchange, count * combiner.partial_item(), algorithm);
  (direct ? direct_allreduce : ring_allreduce)(exchange, data, count, combiner);
}

}  // namespace ringops
