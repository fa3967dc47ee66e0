#include "transport/segment.h"

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

namespace ringops::shm {
namespace {

static_assert(std::atomic<uint64_t>::is_always_lock_free, "a lock would not be shared");

constexpr uint64_t kVersion = 1;
constexpr uint64_t kLayout = kVersion << 56 | sizeof(Seat) << 32 | sizeof(Channel);

size_t bytes_for(size_t size) {
  return sizeof(Header) + size * sizeof(Seat) + size * size * sizeof(Channel);
}

}  // namespace

Descriptor Segment::create(int size) {
  Descriptor memory(memfd_create("ringops", MFD_CLOEXEC));
  const Header header{kLayout, size, {}};
  if (!memory || ftruncate(memory.get(), bytes_for(size)) != 0 ||
      pwrite(memory.get(), &header, sizeof header, 0) != sizeof header) {
    throw_errno("create shared memory");
  }
  return memory;
}

Segment::Segment(const Descriptor& memory) {
  Header header;
  if (pread(memory.get(), &header, sizeof header, 0) != sizeof header || header.layout != kLayout ||
      header.size < 1 || header.size > kMaxSharedMemoryRanks ||
      lseek(memory.get(), 0, SEEK_END) != off_t(bytes_for(header.size))) {
    throw std::runtime_error("rank 0 runs a different version of ringops");
  }
  size_ = header.size;
  void* base = mmap(nullptr, bytes_for(size_), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (base == MAP_FAILED) throw_errno("map shared memory");
  base_ = static_cast<char*>(base);
  // A core dump would otherwise fill in every unused channel.
  madvise(base, bytes_for(size_), MADV_DONTDUMP);
}

Segment::~Segment() { munmap(base_, bytes_for(size_)); }

bool Segment::take_seat(int rank) const {
  int32_t nobody = 0;
  return seat(rank).pid.compare_exchange_strong(nobody, getpid());
}

std::vector<int> Segment::absent() const {
  std::vector<int> ranks;
  for (int rank = 0; rank < size_; ++rank) {
    if (seat(rank).pid == 0) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace ringops::shm
