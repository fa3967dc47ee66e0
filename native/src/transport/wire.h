// Packing values into the notes that ranks exchange. Every supported CPU is little-endian.
#pragma once

#include <charconv>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/fault.h"

namespace ringops {

class Writer {
 public:
  template <typename T>
  Writer& put(const T& value) {
    static_assert(std::has_unique_object_representations_v<T>);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }

  Writer& put(const std::string& value) {
    put(uint32_t(value.size())).bytes_ += value;
    return *this;
  }

  Writer& put(const std::vector<int64_t>& values) {
    put(uint32_t(values.size()));
    for (int64_t value : values) put(value);
    return *this;
  }

  Writer& put(const Fault& fault) {
    put(fault.kind).put(fault.sequence).put(fault.message).put(uint32_t(fault.ranks.size()));
    for (int rank : fault.ranks) put(rank);
    return *this;
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

template <typename... Values>
std::string pack(const Values&... values) {
  Writer writer;
  (writer.put(values), ...);
  return writer.take();
}

/// Checks every length against what is left, so a note cannot claim more than it holds.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  T get() {
    T value;
    std::memcpy(static_cast<void*>(&value), next(sizeof value).data(), sizeof value);
    return value;
  }

  std::string get_string() { return std::string(next(get<uint32_t>())); }

  std::vector<int64_t> get_lengths() {
    std::vector<int64_t> lengths;
    for (uint32_t left = get<uint32_t>(); left != 0; --left) {
      if (lengths.emplace_back(get<int64_t>()) < 0) garbled();
    }
    return lengths;
  }

  int get_rank(int size) {
    const int rank = get<int>();
    if (rank < 0 || rank >= size) garbled();
    return rank;
  }

  Fault get_fault(int size) {
    Fault fault{get<FaultKind>(), get<uint64_t>(), {}, get_string()};
    for (uint32_t left = get<uint32_t>(); left != 0; --left) fault.ranks.push_back(get_rank(size));
    return fault;
  }

  [[noreturn]] static void garbled() {
    throw std::runtime_error("another rank sent a message that makes no sense");
  }

 private:
  std::string_view next(size_t bytes) {
    if (bytes > rest_.size()) garbled();
    const std::string_view part = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return part;
  }

  std::string_view rest_;
};

inline std::string to_hex(const std::string& bytes) {
  constexpr char kDigits[] = "0123456789abcdef";
  std::string digits;
  for (const uint8_t byte : bytes) digits += {kDigits[byte >> 4], kDigits[byte & 15]};
  return digits;
}

/// Stops at the first pair that is not hexadecimal.
inline std::string from_hex(const std::string& digits) {
  std::string bytes;
  for (size_t i = 0; i + 2 <= digits.size(); i += 2) {
    uint8_t byte = 0;
    if (std::from_chars(&digits[i], &digits[i] + 2, byte, 16).ptr != &digits[i] + 2) break;
    bytes += char(byte);
  }
  return bytes;
}

}  // namespace ringops
