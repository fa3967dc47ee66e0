// Moves a device tensor's bytes to and from a collective, through pages of pinned memory.
//
// Reads are served from a small cache, which fetches the next pages while the collective sends this
// one. Writes are copied to a page and queued, so they too overlap what follows. Each page has an
// event that says when the device is done with it.
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "cuda/backend.h"
#include "cuda/jobs.cuh"

namespace ringops::cuda {
namespace {

constexpr size_t kPageBytes = kFoldBytes;
constexpr size_t kPagesAhead = 2;
constexpr size_t kCachedPages = 16;
constexpr size_t kWritesAtOnce = 8;

struct Page {
  char* data;
  cudaEvent_t done;

  void await() const { check(cudaEventSynchronize(done), "finish a transfer"); }
};

/// Pinning memory is slow and can stall a device, so pages are kept until the process ends.
class PagePool {
 public:
  /// The device is current.
  Page take(int device) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (std::deque<Page>& free = free_[device]; !free.empty()) {
      const Page page = free.front();
      free.pop_front();
      lock.unlock();
      page.await();
      return page;
    }
    void* memory = nullptr;
    cudaEvent_t done;
    check(cudaHostAlloc(&memory, kPageBytes, cudaHostAllocMapped), "pin memory");
    check(cudaEventCreateWithFlags(&done, cudaEventDisableTiming), "make an event");
    return {static_cast<char*>(memory), done};
  }

  void give(int device, Page page) {
    const std::lock_guard<std::mutex> lock(mutex_);
    free_[device].push_back(page);
  }

 private:
  std::mutex mutex_;
  std::map<int, std::deque<Page>> free_;
};

PagePool& pool() {
  static PagePool* const pages = new PagePool;
  return *pages;
}

/// Walks a view in row-major order, `unit` bytes of an element at a time.
Layout layout_of(const View& view, int64_t unit) {
  Loops<1> loops;
  loops.push({view.item / unit, {unit}});
  for (int back = 0; back < view.shape.ndim() && view.count != 0; ++back) {
    loops.push({view.shape.from_end(back), {view.stride_from_end(back)}});
  }
  loops.collapse();
  return Layout(loops);
}

class PagedStager final : public Stager {
 public:
  PagedStager(const View& view, Stream stream)
      : view_(view),
        stream_(stream),
        word_(view.word()),
        elements_(layout_of(view, view.item)),
        words_(layout_of(view, word_)) {}

  ~PagedStager() override {
    for (const Cached& cached : cache_) pool().give(view_.device, cached.page);
    for (const Page& page : writes_) pool().give(view_.device, page);
    for (const Page& page : folds_) pool().give(view_.device, page);
  }

  void read(size_t offset, size_t bytes, char* to) override {
    const OnDevice on(view_.device);
    in_pages(offset, bytes, [&](size_t number, size_t inside, size_t length) {
      const Page page = fetch(number);
      for (size_t next = number + 1; next <= number + kPagesAhead && page_bytes(next) != 0;
           ++next) {
        fetch(next);
      }
      page.await();
      std::memcpy(to, page.data + inside, length);
      to += length;
    });
  }

  void write(size_t offset, size_t bytes, const char* from) override {
    const OnDevice on(view_.device);
    in_pages(offset, bytes, [&](size_t number, size_t inside, size_t length) {
      if (const auto cached = find(number); cached != cache_.end()) {
        cached->page.await();
        std::memcpy(cached->page.data + inside, from, length);
      }
      const Page page = next_of(writes_, kWritesAtOnce);
      std::memcpy(page.data, from, length);
      transfer(page, number * kPageBytes + inside, length, false);
      from += length;
    });
  }

  char* begin_fold() override {
    const OnDevice on(view_.device);
    return next_of(folds_, kFoldsAtOnce).data;
  }

  void queue_fold(char* partial, DType partial_type, ReduceOp op, size_t offset,
                  size_t bytes) override {
    const OnDevice on(view_.device);
    const DType dtype = computable(view_.dtype);
    const FoldOp fold_op = op == ReduceOp::product ? FoldOp::product
                           : op == ReduceOp::min   ? FoldOp::min
                           : op == ReduceOp::max   ? FoldOp::max
                                                   : FoldOp::sum;
    const int64_t count = bytes / view_.item;
    launch(
        kernels(dtype).combine[partial_type != dtype], divide_up(count, kThreads), stream_,
        CombineJob{fold_op, partial, view_.data, elements_, int64_t(offset) / view_.item, count});
    record(fold_page(partial));
  }

  void await_fold(const char* partial) override { fold_page(partial).await(); }

 private:
  struct Cached {
    size_t number;
    Page page;
  };

  template <typename Step>
  static void in_pages(size_t offset, size_t bytes, Step step) {
    for (const size_t end = offset + bytes; offset < end;) {
      const size_t inside = offset % kPageBytes,
                   length = std::min(kPageBytes - inside, end - offset);
      step(offset / kPageBytes, inside, length);
      offset += length;
    }
  }

  size_t page_bytes(size_t number) const {
    const size_t total = view_.bytes(), offset = number * kPageBytes;
    return offset < total ? std::min(kPageBytes, total - offset) : 0;
  }

  std::deque<Cached>::iterator find(size_t number) {
    return std::find_if(cache_.begin(), cache_.end(),
                        [number](const Cached& cached) { return cached.number == number; });
  }

  /// The cache is in order of use, so the page that goes is never one just asked for.
  Page fetch(size_t number) {
    auto place = find(number);
    const bool hit = place != cache_.end();
    if (!hit && cache_.size() == kCachedPages) place = cache_.begin();
    const Page page = place == cache_.end() ? pool().take(view_.device) : place->page;
    if (place != cache_.end()) cache_.erase(place);
    cache_.push_back({number, page});
    if (!hit) transfer(page, number * kPageBytes, page_bytes(number), true);
    return page;
  }

  /// The oldest of a ring of pages, once the device is done with it.
  Page next_of(std::deque<Page>& ring, size_t most) {
    if (ring.size() < most) return ring.emplace_back(pool().take(view_.device));
    ring.front().await();
    ring.push_back(ring.front());
    ring.pop_front();
    return ring.back();
  }

  const Page& fold_page(const char* partial) const {
    return *std::find_if(folds_.begin(), folds_.end(),
                         [partial](const Page& page) { return page.data == partial; });
  }

  void record(const Page& page) const {
    check(cudaEventRecord(page.done, handle(stream_)), "record an event");
  }

  void transfer(const Page& page, size_t offset, size_t bytes, bool to_host) {
    if (view_.contiguous()) {
      char* const device = view_.data + offset;
      check(cudaMemcpyAsync(to_host ? page.data : device, to_host ? device : page.data, bytes,
                            cudaMemcpyDefault, handle(stream_)),
            "queue a transfer");
    } else {
      // Kernels can reach pinned memory, so no buffer on the device is needed.
      const int64_t count = bytes / word_;
      launch(kernels(computable({kDLInt, uint8_t(8 * word_), 1})).move, divide_up(count, kThreads),
             stream_,
             MoveJob{page.data, view_.data, words_, int64_t(offset) / word_, count, to_host});
    }
    record(page);
  }

  const View view_;
  const Stream stream_;
  const int64_t word_;
  const Layout elements_, words_;
  std::deque<Cached> cache_;
  std::deque<Page> writes_, folds_;
};

}  // namespace

std::shared_ptr<Stager> stage(const View& view, Stream stream) {
  return std::make_shared<PagedStager>(view, stream);
}

}  // namespace ringops::cuda
