// The meaning of a Call's fields.
#pragma once

#include <array>
#include <cstring>
#include <type_traits>

#include "ringops/collectives.h"
#include "ringops/transport.h"

namespace ringops {

enum class Collective { barrier, allgather, allreduce };

inline constexpr std::array kCollectiveNames{"barrier", "allgather", "allreduce"};
inline constexpr std::array kOpNames{"sum", "product", "min", "max", "mean"};
inline constexpr std::array kAlgorithmNames{"auto", "ring"};

inline uint32_t encode(DLDataType dtype) { return dtype.code | dtype.bits << 8; }
inline DLDataType decode(uint32_t dtype) { return {uint8_t(dtype), uint8_t(dtype >> 8), 1}; }

inline bool same_call(const Call& a, const Call& b) {
  static_assert(std::has_unique_object_representations_v<Call>);
  return std::memcmp(&a, &b, sizeof(Call)) == 0;
}

}  // namespace ringops
