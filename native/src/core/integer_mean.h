// The truncated mean of integers whose sum may not fit in 64 bits.
//
// Two reductions make it: a mean in floats, and a sum that wraps. The true sum differs from
// estimate * length by far less than 2^63, even for float32 and 2^40 int32s, so the wrapped
// difference is the true one.
#pragma once

#include <cstdint>

#include "ringops/dtype.h"

#if defined(__CUDACC__)
#define RINGOPS_HOST_DEVICE __host__ __device__
#else
#define RINGOPS_HOST_DEVICE
#endif

namespace ringops {

/// Whether `length` integers of this type may sum to more than an int64 holds.
inline bool sum_may_overflow(DType dtype, int64_t length) {
  return dtype == DType::int64 || (dtype == DType::int32 && length > int64_t{1} << 32);
}

RINGOPS_HOST_DEVICE inline int64_t exact_mean(double estimate, int64_t wrapped_sum,
                                              int64_t length) {
  const int64_t guess = estimate >= 0x1p63    ? INT64_MAX
                        : estimate <= -0x1p63 ? INT64_MIN
                                              : int64_t(estimate);
  const int64_t excess = int64_t(uint64_t(wrapped_sum) - uint64_t(guess) * uint64_t(length));
  const int64_t steps = excess / length, rest = excess - steps * length, mean = guess + steps;
  return mean + (mean < 0 && rest > 0) - (mean > 0 && rest < 0);
}

}  // namespace ringops
