#include "collectives/description.h"

#include <cstdlib>

#include "core/dtypes.h"
#include "ringops/ops.h"
#include "transport/wire.h"

namespace ringops {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kHugeBytes = 4 << 20;

uint64_t product(uint64_t a, uint64_t b) {
  uint64_t result;
  if (__builtin_mul_overflow(a, b, &result) || result >> 62) Reader::garbled();
  return result;
}

}  // namespace

Received description_of(const View& x, const char* type_name, int kind) {
  if (kind < 0 || kind > UINT8_MAX) reject("kind is ", kind, "; expected 0 to 255");
  Received description;
  description.dtype = type_name ? type_name : describe(x.dtype);
  description.item_size = x.item;
  description.shape.assign(x.shape.begin(), x.shape.end());
  description.kind = kind;
  return description;
}

std::string pack_description(const Received& description) {
  return pack(description.item_size, uint8_t(description.kind), description.dtype,
              description.shape, description.lengths);
}

Received unpack_description(std::string_view bytes) {
  Reader reader(bytes);
  Received description;
  description.item_size = reader.get<int64_t>();
  description.kind = reader.get<uint8_t>();
  description.dtype = reader.get_string();
  description.shape = reader.get_lengths();
  description.lengths = reader.get_lengths();
  if (description.item_size < 1 || description.dtype.empty() ||
      description.shape.size() > kMaxDims) {
    Reader::garbled();
  }
  description.byte_count();
  return description;
}

uint64_t count_of(const std::vector<int64_t>& shape) {
  if (std::count(shape.begin(), shape.end(), 0)) return 0;
  uint64_t count = 1;
  for (int64_t extent : shape) count = product(count, extent);
  return count;
}

size_t Received::byte_count() const { return product(count_of(shape), item_size); }

Span allocate(Received& description) {
  const size_t bytes = description.byte_count();
  void* const memory = std::aligned_alloc(kAlignment, (bytes / kAlignment + 1) * kAlignment);
  if (!memory) throw std::bad_alloc();
  description.memory.reset(static_cast<char*>(memory), std::free);
  if (bytes >= kHugeBytes) detail::advise_huge_pages(reinterpret_cast<uintptr_t>(memory), bytes);
  return {description.memory.get(), bytes};
}

}  // namespace ringops
