// The names behind a Call's fields.
#pragma once

#include <array>
#include <string>

#include "ringops/dlpack.h"
#include "transport/call.h"

namespace ringops {

inline constexpr std::array kCollectiveNames{
    "barrier", "allgather", "allreduce",  "reduce_scatter", "broadcast", "reduce",      "gather",
    "scatter", "alltoall",  "allgatherv", "alltoallv",      "split",     "send or recv"};
inline constexpr std::array kOpNames{"sum", "product", "min", "max", "mean"};
inline constexpr std::array kAlgorithmNames{"auto", "ring"};

/// A name that is too long keeps its start, and ends in a digest of the whole.
TypeLabel label_named(const std::string& name);

inline TypeLabel label_of(DLDataType dtype, const char* type_name) {
  return type_name ? label_named(type_name) : TypeLabel{0, char(dtype.code), char(dtype.bits)};
}

std::string describe(const TypeLabel& label);

/// Stands for `bytes` in a Call.
int32_t digest_of(const std::string& bytes);

}  // namespace ringops
