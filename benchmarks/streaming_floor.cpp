// Moves memory and does nothing else, as fast as this machine can. It shares no code with ringops.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace {

#if defined(__AVX512F__)
typedef __m512i Vector;
#define STREAM _mm512_stream_si512
#elif defined(__AVX__)
typedef __m256i Vector;
#define STREAM _mm256_stream_si256
#elif defined(__x86_64__)
typedef __m128i Vector;
#define STREAM _mm_stream_si128
#else
typedef long long Vector __attribute__((vector_size(16)));
#define STREAM(to, value) (*(to) = (value))
#endif

struct Array {
  char* data;
  int64_t bytes;
  int64_t written;
};

enum Style { kCached, kBypassing, kFourStreams };

/// One thread's share of an array, which it crosses in a given number of steps.
struct Cursor {
  Vector* data;
  int64_t groups;  // Of four vectors.
  bool written;
  int64_t done = 0, credit = 0;
};

volatile long long sink;

/// The arrays advance together, so that reads and writes overlap.
void stream(std::vector<Cursor> cursors, Style style) {
  int64_t steps = 0;
  for (const Cursor& cursor : cursors) steps = std::max(steps, cursor.groups);
  Vector seen{};
  for (int64_t step = 0; step < steps; ++step) {
    for (Cursor& cursor : cursors) {
      if ((cursor.credit += cursor.groups) < steps) continue;
      cursor.credit -= steps;
      const bool apart = style == kFourStreams && !cursor.written;
      Vector* at = cursor.data + (apart ? 1 : 4) * cursor.done++;
      const int64_t gap = apart ? cursor.groups : 1;
      if (!cursor.written) {
        seen |= (at[0] | at[gap]) | (at[2 * gap] | at[3 * gap]);
      } else if (style == kCached) {
        at[0] = at[1] = at[2] = at[3] = Vector{} + step;
      } else {
        for (int i = 0; i < 4; ++i) STREAM(at + i, Vector{} + step);
      }
    }
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (size_t lane = 0; lane < sizeof(Vector) / 8; ++lane) sink = seen[lane];
}

}  // namespace

/// The seconds that one pass over the arrays takes, as the mean of `passes` after a first.
extern "C" double streaming_seconds(const Array* arrays, int count, int threads, int style,
                                    int passes) {
  std::atomic<int> arrived{0};
  std::chrono::steady_clock::time_point start;
  const auto work = [&](int thread) {
    std::vector<Cursor> cursors;
    for (const Array* array = arrays; array != arrays + count; ++array) {
      const int64_t skip = -reinterpret_cast<uintptr_t>(array->data) % 64;
      const int64_t groups = (array->bytes - skip) / int64_t{4 * sizeof(Vector)} / threads;
      Vector* data = reinterpret_cast<Vector*>(array->data + skip) + 4 * groups * thread;
      if (groups > 0) cursors.push_back({data, groups, array->written != 0});
    }
    for (int pass = 0; pass <= passes; ++pass) {
      stream(cursors, Style(style));
      for (++arrived; arrived < (pass + 1) * threads;) std::this_thread::yield();
      if (pass == 0 && thread == 0) start = std::chrono::steady_clock::now();
    }
  };
  std::vector<std::thread> others;
  for (int thread = 1; thread < threads; ++thread) others.emplace_back(work, thread);
  work(0);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  for (std::thread& other : others) other.join();
  return taken.count() / passes;
}
