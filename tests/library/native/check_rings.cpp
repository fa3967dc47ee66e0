// Runs the collectives with threads as ranks, for the sanitizers.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <thread>

#include "collectives/group_state.h"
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

  OneMapping(int rank, int size, const std::vector<std::shared_ptr<Segment>>& segments)
      : Network(rank, size, kGeometry) {
    for (int peer = 0; peer < size; ++peer) {
      const int pair = std::min(rank, peer) * size + std::max(rank, peer);
      if (peer != rank) install(peer, make_shm_link(segments[pair], rank < peer));
    }
  }

  void await_link(int, std::chrono::nanoseconds) override {}
  std::string transport_to(int) const override { return "shm"; }
  std::unique_ptr<PendingNetwork> prepare_split() override { return nullptr; }

 private:
  void tell(int, const std::string&) override {}
  void spread(const std::string&, bool) override {}
};

void on_one_mapping(int size, Body body) {
  std::vector<std::shared_ptr<Segment>> segments(size * size);
  for (auto& segment : segments) {
    segment =
        std::make_shared<Segment>(Segment::create(OneMapping::kGeometry), OneMapping::kGeometry);
  }
  on_threads(size, body, [&](int rank) {
    return detail::make_context(std::make_unique<OneMapping>(rank, size, segments),
                                std::chrono::seconds(60));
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
  for (Links links : {Links::shm, Links::tcp}) {
    for (int size : {1, 3}) on_joined_ranks(size, links, check_results);
    for (Body body : {check_split, check_mismatch, check_departure})
      on_joined_ranks(4, links, body);
  }
  std::puts("the rings agree");
}
