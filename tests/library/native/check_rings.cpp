// Runs the rings with threads as ranks. They share one mapping of the segment, because
// ThreadSanitizer cannot tell that two mappings are the same memory.
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "ringops/ringops.h"
#include "transport/shm_transport.h"

namespace {

using namespace ringops;
using Group = std::shared_ptr<Context>;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(1);
}

void on_ranks(int size, void (*body)(const Group&)) {
  const auto segment = std::make_shared<shm::Segment>(shm::Segment::create(size));
  std::vector<std::thread> threads;
  for (int rank = 0; rank < size; ++rank) {
    segment->take_seat(rank);
    const auto transport = std::make_shared<shm::ShmTransport>(segment, rank);
    threads.emplace_back(body, std::make_shared<Context>(transport, std::chrono::seconds(60)));
  }
  for (std::thread& thread : threads) thread.join();
}

bool exclusive_or(int64_t* acc, const int64_t* x, size_t count) {
  for (size_t i = 0; i < count; ++i) acc[i] ^= x[i];
  return true;
}

void check_allgather(const Group& group, size_t count) {
  std::vector<int32_t> first(count), second(count), output(group->size() * 2 * count);
  for (size_t i = 0; i < count; ++i) {
    first[i] = group->rank() * 2 * count + i;
    second[i] = first[i] + count;
  }
  AllgatherRing<int32_t>(group, {first.data(), second.data()}, output.data(), count).run();
  for (size_t i = 0; i < output.size(); ++i) require(output[i] == int32_t(i), "allgather");
}

void check_allreduce(const Group& group, size_t count) {
  const int rank = group->rank(), size = group->size();
  std::vector<int32_t> large(count, INT32_MAX - 2 * rank);
  const int64_t shape[] = {int64_t(count)};
  DLTensor tensor = tensor_view(large.data(), shape);
  allreduce(*group, tensor, ReduceOp::mean);
  for (int32_t mean : large) require(mean == INT32_MAX - (size - 1), "mean");

  std::vector<float> ramp(count);
  for (size_t i = 0; i < count; ++i) ramp[i] = i + rank;
  AllreduceRing<float>(group, ramp.data(), count).run();
  for (size_t i = 0; i < count; ++i) require(ramp[i] == i * size + size * (size - 1) / 2, "sum");

  std::vector<int64_t> bits(count, 1 << rank);
  AllreduceRing<int64_t>(group, bits.data(), count, ReductionFunction<int64_t>(exclusive_or)).run();
  for (int64_t all : bits) require(all == (1 << size) - 1, "custom");
}

void check_results(const Group& group) {
  for (size_t count : {0, 1, 2, 1000, 16385, 400'001}) {
    check_allgather(group, count);
    check_allreduce(group, count);
    barrier(*group);
  }
}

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
  for (int size : {1, 2, 3, 5}) on_ranks(size, check_results);
  on_ranks(4, check_mismatch);
  on_ranks(4, check_departure);
  std::puts("the rings agree");
}
