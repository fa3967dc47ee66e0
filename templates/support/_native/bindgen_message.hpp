// The messages that `_runtime/codec.py` reads and writes.
//
// A codec has `Type`, `read(Reader&)` and `write(Writer&, value)`. The generator names one for
// each type.
#pragma once
#include "bindgen_core.hpp"

#pragma GCC visibility push(hidden)
namespace bindgen {

struct Reader {
  const char* next;

  const char* take(size_t size) { return std::exchange(next, next + size); }

  template <class T>
  T raw() {
    alignas(T) unsigned char bytes[sizeof(T)];
    memcpy(bytes, take(sizeof(T)), sizeof(T));
    return *std::launder(reinterpret_cast<T*>(bytes));
  }

  uint64_t word() { return raw<uint64_t>(); }

  // It has a NUL after it, for views that expect one. A fast entry sends its address, not a copy.
  std::pair<const char*, size_t> text() {
    constexpr uint64_t kElsewhere = uint64_t(1) << 63;
    uint64_t size = word();
    if (size & kElsewhere) return {raw<const char*>(), size - kElsewhere};
    return {take(size + 1), size};
  }
};

// A message starts with its length.
class Writer {
 public:
  Writer() { word(0); }
  Writer(const Writer&) = delete;
  ~Writer() { free(data_); }

  void bytes(const void* source, size_t size) {
    if (size_ + size > capacity_) {
      capacity_ = 2 * size_ + size + 64;
      char* grown = static_cast<char*>(realloc(data_, capacity_));
      if (!grown) throw std::bad_alloc();
      data_ = grown;
    }
    if (size) memcpy(data_ + size_, source, size);
    size_ += size;
  }

  void word(uint64_t value) { bytes(&value, sizeof value); }

  const char* message() {
    uint64_t length = size_ - sizeof length;
    memcpy(data_, &length, sizeof length);
    return data_;
  }

  char* release() {
    message();
    return std::exchange(data_, nullptr);
  }

 private:
  char* data_ = nullptr;
  size_t size_ = 0, capacity_ = 0;
};

template <class Codec>
decltype(auto) unpack(const char* message) {
  Reader reader{message};
  return Codec::read(reader);
}

template <class Codec, class T>
char* pack(T&& value) {
  Writer writer;
  Codec::write(writer, std::forward<T>(value));
  return writer.release();
}

}  // namespace bindgen
#pragma GCC visibility pop
