// Feeds arbitrary bytes to what reads from another rank. FUZZ_READER, or else the first byte, picks
// the reader. It uses only local sockets of its own, and never calls an address from the input.
//
// As a program it runs a number of seeded inputs. With clang, -DRINGOPS_LIBFUZZER and
// -fsanitize=fuzzer make it a libFuzzer target instead.
#include <cstdio>
#include <cstdlib>
#include <future>
#include <random>

#include "collectives/description.h"
#include "network/connection.h"
#include "network/group_status.h"
#include "rendezvous/rendezvous.h"
#include "ringops/ringops.h"
#include "transport/tcp_link.h"
#include "transport/wire.h"

namespace ringops {
namespace {

using namespace std::chrono_literals;

const Key kKey{"a secret"};

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::abort();
}

/// Gives zeros once it is used up.
struct Input {
  std::string take(size_t bytes) {
    const std::string part(rest.substr(0, bytes));
    rest.remove_prefix(part.size());
    return part;
  }
  uint8_t byte() { return take(1)[0]; }

  std::string_view rest;
};

/// The input as it is, or more often cut into notes, since chance seldom gives a right length.
std::string as_notes(Input input) {
  if (input.byte() % 4 == 3) return std::string(input.rest);
  std::string bytes;
  while (!input.rest.empty()) {
    std::string note(1, input.byte() % 6);
    bytes += pack(note + input.take(input.byte()));
  }
  return bytes;
}

struct LocalListener {
  Socket accept() const {
    for (;; yield_cpu()) {
      if (Socket caller = socket.accept()) return caller;
    }
  }

  const Endpoint endpoint = local_endpoint(random_nonce());
  const Socket socket = Socket::listen(endpoint);
};

/// Writes the rest of the input in pieces of one length, and calls `after` for each.
template <typename After>
void feed(const Socket& socket, Input input, size_t piece, After after) {
  while (!input.rest.empty()) {
    const std::string bytes = input.take(piece);
    ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    after();
  }
}

void handshake(Input input, bool as_caller) {
  const LocalListener listener;
  Socket stranger = as_caller ? Socket() : Socket::dial(listener.endpoint);
  Connection connection = as_caller ? Connection::dial(listener.endpoint, kKey, 1, 0, Purpose::join)
                                    : Connection::answer(listener.accept(), kKey);
  if (as_caller) stranger = listener.accept();
  const size_t piece = 1 + input.byte();
  feed(stranger, input, piece, [&] { connection.advance(); });
  stranger = Socket();
  for (int step = 0; step < 64; ++step) connection.advance();
  require(connection.has_ended() && !connection.hung_up(), "a stranger is never let in");
  require(!connection.next_note(), "a stranger's bytes are no note");
}

struct Nobody final : ControlChannel {
  void tell(int, const std::string&) override {}
  void spread(const std::string&, bool) override {}
};

void notes(Input input) {
  const LocalListener listener;
  Connection caller = Connection::dial(listener.endpoint, kKey, 1, 0, Purpose::notes);
  Connection answerer = Connection::answer(listener.accept(), kKey);
  while (!caller.is_open()) caller.advance(), answerer.advance();
  Nobody nobody;
  GroupStatus status(0, 4, nobody);
  const size_t piece = 1 + input.byte();
  const std::string bytes = as_notes(input);
  Reader expected(bytes);
  feed(caller.socket(), {bytes}, piece, [&] {
    answerer.advance();
    while (const std::optional<std::string> note = answerer.next_note()) {
      require(*note == expected.get_string(), "a note arrives as it was sent");
      status.hear(1, *note);
      const int awaited = status.inquire(1).awaited;
      require(awaited >= -1 && awaited < 4, "the awaited rank is in the group");
      for (int rank : status.refusal_of(1).value_or(Fault{}).ranks)
        require(rank < 4, "or refusing");
      for (int rank : status.fault().ranks) require(rank >= 0 && rank < 4, "so is one at fault");
    }
  });
}

void framing(Input input) {
  const LocalListener listener;
  const Socket sender = Socket::dial(listener.endpoint);
  const std::unique_ptr<Link> link = make_tcp_link(listener.accept(), {9 << 10, 4, 4, 0, 0});
  const size_t piece = 1 + 64 * (input.byte() % 128) + input.byte();
  uint8_t ways = input.byte();
  Input expected = input;
  std::vector<char> data;
  feed(sender, input, piece, [&] {
    while (const Envelope* envelope = link->peek()) {
      data.resize(envelope->bytes);
      if (ways % 2 && !link->read_into(data.data(), data.size(), false)) return;
      const char* bytes = ways % 2 ? data.data() : link->read();
      if (!bytes && !data.empty()) return;
      expected.take(64);
      require(std::string_view(bytes, data.size()) == expected.take(data.size()), "data is whole");
      link->release();
      ways = ways >> 1 | ways << 7;
    }
  });
}

/// The other party proves the secret, says what the input says, and hangs up.
void meeting(Input input, bool as_leader) {
  std::optional<LocalListener> listener(std::in_place);
  const RendezvousPoint point{nullptr, listener->endpoint, ""};
  if (as_leader) listener.reset();
  const JoinOptions options{!as_leader, 2 + input.byte() % 2, 10s, Links::shm, kKey.secret, ""};
  std::unique_ptr<Rendezvous> own =
      (as_leader ? lead_rendezvous : follow_rendezvous)(point, options);
  auto heard = std::async(std::launch::async, [&] { return own->exchange("words", false); });
  {
    const int rank = 1 + input.byte() % 3;
    Connection other = as_leader ? Connection::dial(point.endpoint, kKey, rank, 0, Purpose::join)
                                 : Connection::answer(listener->accept(), kKey);
    for (; !other.is_open(); yield_cpu()) other.advance();
    feed(other.socket(), {as_notes(input)}, 4096, [] {});
  }
  require(int(heard.get().size()) == options.size, "every rank has said something");
}

/// Plays all the other ranks. Some of its messages start with the call of the last that it got.
struct Script final : Transport {
  explicit Script(Input all)
      : input(all), ranks(2 + input.byte() % 10), own(input.byte() % ranks) {}

  int rank() const override { return own; }
  int size() const override { return ranks; }
  std::string name() const override { return "script"; }
  std::optional<int> unsent(int, int) override { return 0; }

  bool post(int, int lane, const uint8_t* data, size_t bytes) override {
    if (lane % 2 == 0) posted.emplace_back(data, data + bytes);
    if (lane % 2 == 0) header.assign(data, data + header.size());
    return true;
  }

  std::optional<int> sender(int) override {
    if (input.rest.empty()) return std::nullopt;
    return input.byte() % (ranks + 1) - 1;
  }

  std::optional<size_t> fetch(int, int lane, uint8_t* buffer, size_t) override {
    if (input.rest.empty()) return std::nullopt;
    std::string message = lane % 2 == 0 && input.byte() % 4 != 3 ? header : "";
    if (!message.empty() && input.byte() % 4 == 3)
      return spoil(message).copy(reinterpret_cast<char*>(buffer), 512);
    const size_t length = input.byte();
    message += input.take(length == 255 ? 256 : length);
    return message.copy(reinterpret_cast<char*>(buffer), message.size());
  }

  /// A message of this rank's own, with one byte changed, or none.
  std::string spoil(const std::string& otherwise) {
    if (posted.empty()) return otherwise;
    std::string message = posted[replays++ % posted.size()];
    const size_t place = input.byte();
    if (place < message.size()) message[place] ^= input.byte();
    return message;
  }

  std::vector<std::string> posted;
  size_t replays = 0;
  Input input;
  const int ranks, own;
  std::string header = std::string(64, '\0');
};

void collectives(Input input) {
  const int kind = input.byte() % 9;
  const Algorithm algorithm = Algorithm(input.byte() % 2);
  const std::shared_ptr<Context> context = join_over(std::make_shared<Script>(input), 1ms);
  int64_t shape[] = {context->size(), 2};
  std::vector<float> row(2), rows(2 * context->size());
  DLTensor x{row.data(), {kDLCPU, 0}, 1, dlpack_type<float>(), shape + 1, nullptr, 0};
  DLTensor all{rows.data(), {kDLCPU, 0}, 2, dlpack_type<float>(), shape, nullptr, 0};
  const int other = context->rank() == 0;
  if (kind == 0) allreduce(*context, x, Reducer(), algorithm);
  if (kind == 1) allgather(*context, x, all, algorithm);
  if (kind == 2) broadcast(*context, x, 0, algorithm);
  if (kind == 3) alltoall(*context, all, all);
  if (kind == 4) announce_scatter(*context, "rows", 0);
  if (kind == 5) context->split(0);
  if (kind == 6) ringops::send(*context, x, other), ringops::recv(*context, x, other);
  if (kind == 7) {
    for (int64_t length : allgatherv_lengths(*context, x)) require(length >= 0, "it is a length");
  }
  if (kind == 8) {
    for (int64_t length : alltoallv_lengths(*context, std::vector(context->size(), x))) {
      require(length >= 0, "it is a length");
    }
  }
  barrier(*context);
}

/// Touches both ends of the memory, for the sanitizer to check against the shape.
void require_sound(const Received& received) {
  size_t bytes = received.item_size;
  for (int64_t extent : received.shape) require(extent >= 0, "it is an extent"), bytes *= extent;
  if (received.memory && bytes != 0)
    received.memory.get()[0] = received.memory.get()[bytes - 1] = 0;
}

/// The calls that believe another rank about a shape. The other ranks echo this one, nearly.
void descriptions(Input input) {
  const int kind = input.byte() % 10;
  const bool named = input.byte() % 2;
  // Each group of bytes makes the Script replay a message, with the next two as its change.
  std::string script = input.take(2);
  while (!input.rest.empty()) {
    const bool changes = input.byte() % 2;
    script += kind < 4 ? std::string("\0\0\3", 3) : std::string("\0\3", 2);
    script += changes ? input.take(2) : "\xff";
  }
  const std::shared_ptr<Context> context = join_over(std::make_shared<Script>(Input{script}), 1ms);
  int64_t shape[] = {context->size(), 3};
  std::vector<uint8_t> rows(3 * context->size());
  DLTensor x = tensor_view(rows.data(), shape);
  const char* const type = named ? "triple" : nullptr;
  const int own = context->rank(), other = own == 0;
  const std::vector<DLTensor> blocks(context->size(), x);
  if (kind < 4) ringops::send(*context, x, other, 0, type);
  if (kind == 0) require_sound(recv_any(*context, nullptr, other, std::nullopt));
  if (kind == 1) require_sound(recv_any(*context, &x, std::nullopt, 0, type));
  if (kind == 2) require_sound(*probe(*context, other, std::nullopt));
  if (kind == 3) require_sound(sendrecv(*context, x, nullptr, other, 0, other, 0, type));
  if (kind == 4) require_sound(allgatherv_alloc(*context, x, Algorithm::automatic, type));
  if (kind == 5) require_sound(alltoallv_alloc(*context, blocks, type));
  if (kind == 6) require_sound(gatherv_alloc(*context, x, own, type));
  if (kind == 7) scan(*context, x, x);
  if (kind >= 8) {
    Received array = description_of(View(x, "x"), type);
    array.lengths.assign(kind == 9 ? context->size() : 0, 2);
    std::string bytes = pack_description(array);
    for (size_t at = 0; at + 1 < script.size() && at < 24; at += 6) {
      bytes[uint8_t(script[at + 1] * 7 + at) % bytes.size()] ^= script[at];
    }
    array = unpack_description(bytes);
    allocate(array);
    require_sound(array);
  }
}

void run(Input input) try {
  static const char* const only = std::getenv("FUZZ_READER");
  const int reader = only ? std::atoi(only) : input.byte() % 9;
  if (reader < 2) handshake(input, reader == 1);
  if (reader == 2) notes(input);
  if (reader == 3) framing(input);
  if (reader == 4 || reader == 5) meeting(input, reader == 4);
  if (reader == 6) collectives(input);
  if (reader >= 7) descriptions(input);
} catch (const std::bad_alloc&) {
} catch (const std::runtime_error&) {
} catch (const std::invalid_argument&) {
}

}  // namespace
}  // namespace ringops

// A peer may name a size that cannot be had, which is an exception and no fault of ours. The
// sanitizer asks for its options before it is ready for instrumented code.
constexpr char kSanitizerOptions[] = "allocator_may_return_null=1:max_allocation_size_mb=256";
extern "C" const char* __asan_default_options() { return kSanitizerOptions; }
extern "C" [[gnu::no_sanitize_thread]] const char* __tsan_default_options() {
  return kSanitizerOptions;
}

#ifdef RINGOPS_LIBFUZZER
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t bytes) {
  ringops::run({{reinterpret_cast<const char*>(data), bytes}});
  return 0;
}
#else
int main(int count, char** arguments) {
  std::mt19937 draw(1);
  for (int left = count > 1 ? std::atoi(arguments[1]) : 20000; left > 0; --left) {
    std::string input(draw() % 400, '\0');
    // Mostly zeros, since lengths must be small to be believed.
    for (size_t i = 0; i < input.size(); ++i) {
      if (i < 4 || draw() % 5 == 0) input[i] = draw() % (draw() % 2 ? 16 : 256);
    }
    ringops::run({input});
  }
}
#endif
