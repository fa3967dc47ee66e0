// Runs the collectives, messages and requests with threads as ranks, for the sanitizers.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <thread>

#include "collectives/group_state.h"
#include "network/hosts.h"
#include "ringops/ringops.h"
#include "transport/shm_link.h"

namespace {

using namespace ringops;
using Group = std::shared_ptr<Context>;
using Body = void (*)(const Group&);

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(1);
}

template <typename Join>
void on_threads(int size, Body body, Join join) {
  std::vector<std::thread> threads;
  for (int rank = 0; rank < size; ++rank) threads.emplace_back([=] { body(join(rank)); });
  for (std::thread& thread : threads) thread.join();
}

/// Real shared-memory links, whose two ends use one mapping: ThreadSanitizer cannot tell that two
/// mappings are the same memory. It carries no notes, so nothing else orders the threads.
class OneMapping final : public Network {
 public:
  // Small, so that the channels fill and wrap.
  static constexpr Geometry kGeometry{4096, 4, 4, 2048, 2048};

  OneMapping(int rank, int size) : Network(rank, size, kGeometry) {}

  /// Gives `from` a link on which to send messages to `to`, and if it is the lower, one for
  /// collectives.
  static void connect(OneMapping& from, OneMapping& to) {
    const int sender = from.status().rank(), receiver = to.status().rank();
    if (sender < receiver) {
      const std::shared_ptr<Segment> both = new_segment();
      from.install(receiver, make_shm_link(both, true));
      to.install(sender, make_shm_link(both, false));
    }
    const Endpoint endpoint = local_endpoint(random_nonce());
    const Socket listener = Socket::listen(endpoint);
    const std::shared_ptr<Segment> one_way = new_segment();
    from.install(receiver, make_shm_link(one_way, true, Socket::dial(endpoint)), Lane::outgoing);
    to.install(sender, make_shm_link(one_way, false, listener.accept()), Lane::incoming);
  }

  void request_link(int, Lane) override {}
  void await_link(int, std::chrono::nanoseconds) override {}
  std::string transport_to(int) const override { return "shm"; }
  std::unique_ptr<PendingNetwork> prepare_split() override { return nullptr; }

 private:
  static std::shared_ptr<Segment> new_segment() {
    return std::make_shared<Segment>(Segment::create(kGeometry), kGeometry);
  }

  void tell(int, const std::string&) override {}
  void spread(const std::string&, bool) override {}
};

void on_one_mapping(int size, Body body) {
  std::vector<std::unique_ptr<OneMapping>> networks;
  for (int rank = 0; rank < size; ++rank)
    networks.push_back(std::make_unique<OneMapping>(rank, size));
  for (const auto& from : networks) {
    for (const auto& to : networks) {
      if (from != to) OneMapping::connect(*from, *to);
    }
  }
  on_threads(size, body, [&](int rank) {
    return detail::make_context(std::move(networks[rank]), std::chrono::seconds(60));
  });
}

void on_joined_ranks(int size, Links links, Body body) {
  std::string folder = std::filesystem::temp_directory_path() / "check-rings-XXXXXX";
  require(mkdtemp(folder.data()), "a temporary folder");
  on_threads(size, body, [&](int rank) {
    return join_at("file://" + folder, {rank, size, std::chrono::seconds(60), links, "", ""});
  });
  std::filesystem::remove(folder);
}

bool exclusive_or(int64_t* acc, const int64_t* x, size_t count) {
  for (size_t i = 0; i < count; ++i) acc[i] ^= x[i];
  return true;
}

void check_allgather(const Group& group, size_t count) {
  std::vector<int32_t> first(count), second(count), output(group->size() * 2 * count);
  std::iota(first.begin(), first.end(), group->rank() * 2 * count);
  std::iota(second.begin(), second.end(), (group->rank() * 2 + 1) * count);
  AllgatherRing<int32_t>(group, {first.data(), second.data()}, output.data(), count).run();
  for (size_t i = 0; i < output.size(); ++i) require(output[i] == int32_t(i), "allgather");
}

void check_allreduce(const Group& group, size_t count) {
  const int rank = group->rank(), size = group->size();
  std::vector<double> large(count, INT32_MAX - 2 * rank);
  const int64_t shape[] = {int64_t(count)};
  DLTensor tensor = tensor_view(large.data(), shape);
  allreduce(*group, tensor, ReduceOp::mean);
  for (double mean : large) require(mean == INT32_MAX - (size - 1), "mean");

  std::vector<float> ramp(count);
  std::iota(ramp.begin(), ramp.end(), rank);
  AllreduceRing<float>(group, ramp.data(), count).run();
  for (size_t i = 0; i < count; ++i) require(ramp[i] == i * size + size * (size - 1) / 2, "sum");

  std::vector<int64_t> bits(count, 1 << rank);
  AllreduceRing<int64_t>(group, bits.data(), count, ReductionFunction<int64_t>(exclusive_or)).run();
  for (int64_t all : bits) require(all == (1 << size) - 1, "custom");
}

void check_the_rest(const Group& group, size_t count) {
  const int rank = group->rank(), size = group->size();
  std::vector<int16_t> rows(size * count, rank), row(count);
  const int64_t rows_shape[] = {size, int64_t(count)}, row_shape[] = {1, int64_t(count)};
  DLTensor all = tensor_view(rows.data(), rows_shape), one = tensor_view(row.data(), row_shape);
  const auto row_is = [&](int value) { return row == std::vector<int16_t>(count, value); };

  reduce_scatter(*group, all, one, ReduceOp::max);
  require(row_is(size - 1), "reduce_scatter");
  reduce_to_root(*group, one, &one, size / 2);
  broadcast(*group, one, size / 2);
  require(row_is(size * (size - 1)), "reduce and broadcast");
  alltoall(*group, all, all);
  for (size_t i = 0; i < rows.size(); ++i) require(rows[i] == int(i / count), "alltoall");
  row.assign(count, rank);
  send(*group, one, (rank + 1) % size);
  barrier(*group);
  recv(*group, one, (rank + size - 1) % size);
  require(row_is((rank + size - 1) % size), "send and recv");
}

void check_results(const Group& group) {
  for (size_t count : {0, 1, 2, 1000, 16385, 100'001}) {
    check_allgather(group, count);
    check_allreduce(group, count);
    check_the_rest(group, count);
  }
}

struct Numbers {
  Numbers(size_t count, int64_t value) : values(count, value), shape{int64_t(count)} {}
  bool all_are(int64_t value) const { return values == std::vector(values.size(), value); }

  std::vector<int64_t> values;
  const int64_t shape[1];
  DLTensor tensor = tensor_view(values.data(), shape);
};

/// Waits in each of the ways that there are.
void finish(const Request& request, unsigned way) {
  if (way % 4 == 1) require(request.wait_for(std::chrono::seconds(60)), "a request ends");
  while (way % 4 == 2 && !request.done()) std::this_thread::yield();
  if (way % 4 == 3) {
    CompletionQueue queue;
    queue.add(request, 7);
    require(queue.next(std::chrono::seconds(60)) == 7, "a queue reports a request");
  }
  request.wait();
}

void pass_messages(const Group& group, int tag) {
  const int rank = group->rank(), size = group->size();
  const int after = (rank + 1) % size, before = (rank + size - 1) % size;
  for (unsigned turn = 0; turn < 24; ++turn) {
    const size_t count = turn % 3 == 0 ? 30'000 : turn;
    Numbers mine(count, rank + turn), theirs(count, -1);
    const Request sent = isend(*group, mine.tensor, after, tag);
    if (turn % 2) require(probe(*group, before, tag)->shape[0] == int64_t(count), "probe");
    const Request got = irecv(*group, turn % 5 ? &theirs.tensor : nullptr, std::nullopt, tag);
    finish(got, turn + rank);
    finish(sent, turn / 4);
    const Received received = got.received();
    if (received.memory) std::copy_n((int64_t*)received.memory.get(), count, theirs.values.begin());
    require(received.source == before && theirs.all_are(before + turn), "a message");
    sendrecv(*group, mine.tensor, &mine.tensor, after, tag, before, tag);
    require(mine.all_are(before + turn), "sendrecv");
  }
}

void check_requests(const Group& group) {
  const int rank = group->rank(), size = group->size();
  std::thread first(pass_messages, group, 1), second(pass_messages, group, 2);
  for (unsigned turn = 0; turn < 24; ++turn) {
    Numbers x(turn % 3 == 0 ? 30'000 : turn, 1), own(rank, rank);
    const Request sum = iallreduce(*group, x.tensor), prefix = iscan(*group, x.tensor, x.tensor);
    const Request joined = iallgatherv_alloc(*group, own.tensor);
    std::thread other(finish, sum, turn / 4);
    if ((turn + rank) % 5 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
    try {
      broadcast(*group, x.tensor, size);
      require(false, "a wrong root throws");
    } catch (const ArgumentError&) {
    }
    if (turn % 2) barrier(*group);
    finish(prefix, turn + rank);
    finish(joined, turn);
    other.join();
    require(x.all_are(size * (rank + 1)), "requests keep their order");
    require(joined.received().shape[0] == size * (size - 1) / 2, "allgatherv");
  }
  first.join();
  second.join();
  barrier(*group);
}

void check_closing_under_requests(const Group& group) {
  Numbers x(30'000, 1), y(1, 1);
  barrier(*group);
  if (group->rank() == 0) return group->close();
  const Request requests[] = {iallreduce(*group, x.tensor), ibarrier(*group),
                              irecv(*group, &y.tensor, 0, 0)};
  std::thread closer([&] { group->close(); });
  for (const Request& request : requests) {
    try {
      finish(request, group->rank() - 1);
      require(false, "a request that cannot end throws");
    } catch (const PeerLostError&) {
    } catch (const std::invalid_argument&) {
    }
  }
  closer.join();
}

void check_split(const Group& group) { check_results(group->split(group->rank() % 2)); }

void check_mismatch(const Group& group) {
  std::vector<float> data(group->rank() == 1 ? 100'000 : 100'001);
  try {
    AllreduceRing<float>(group, data.data(), data.size()).run();
    require(false, "a mismatch throws");
  } catch (const MismatchError& error) {
    require(error.ranks() == std::vector{1}, "a mismatch names the odd rank");
  }
}

void check_departure(const Group& group) {
  if (group->rank() == 2) return group->close();
  try {
    barrier(*group);
    require(false, "a departure throws");
  } catch (const PeerLostError& error) {
    require(error.ranks() == std::vector{2}, "a departure names the rank");
  }
}

}  // namespace

int main() {
  for (int size : {2, 3, 9}) on_one_mapping(size, check_results);
  on_one_mapping(3, check_requests);
  for (Links links : {Links::shm, Links::tcp}) {
    for (int size : {1, 3}) on_joined_ranks(size, links, check_results);
    for (Body body : {check_split, check_mismatch, check_departure, check_requests,
                      check_closing_under_requests})
      on_joined_ranks(4, links, body);
  }
  std::puts("the rings agree");
}
