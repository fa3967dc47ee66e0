// Device code for elements and packs: loads, stores, conversions and arithmetic.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstring>
#include <limits>
#include <type_traits>

#include "cuda/jobs.cuh"

// Told of fewer blocks at once than it could fit, the compiler has no reason to spill registers.
#define RINGOPS_KERNEL __global__ void __launch_bounds__(kThreads, 2)
#define RINGOPS_DEVICE __device__ __forceinline__
#if defined(__CUDACC__)
#define RINGOPS_UNROLL _Pragma("unroll")
#define RINGOPS_ROLLED _Pragma("unroll 1")
#else
#define RINGOPS_UNROLL
#define RINGOPS_ROLLED
#endif

namespace ringops::cuda {
namespace {

template <typename T>
constexpr int kLanes = kPackBytes / sizeof(T);

template <typename T>
using Bits =
    std::conditional_t<sizeof(T) == 1, uint8_t,
                       std::conditional_t<sizeof(T) == 2, uint16_t,
                                          std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

template <typename To, typename From>
RINGOPS_DEVICE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <typename To, typename From>
RINGOPS_DEVICE To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, float16>) {
    return __half2float(__ushort_as_half(value.bits));
  } else if constexpr (std::is_same_v<From, bfloat16>) {
    return same_bits<float>(uint32_t{value.bits} << 16);
  } else if constexpr (std::is_same_v<To, float16>) {
    return {__half_as_ushort(__float2half_rn(value))};
  } else if constexpr (std::is_same_v<To, bfloat16>) {
    return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
  } else {
    return static_cast<To>(value);
  }
}

/// Lanes are reached by shifts and not by address, which keeps a pack in registers.
struct alignas(kPackBytes) Pack {
  uint64_t low, high;

  template <typename T>
  RINGOPS_DEVICE T get(int lane) const {
    const int bit = lane * 8 * sizeof(T);
    return same_bits<T>(Bits<T>((bit < 64 ? low : high) >> (bit % 64)));
  }

  /// The lane must still be zero.
  template <typename T>
  RINGOPS_DEVICE void set(int lane, T value) {
    const int bit = lane * 8 * sizeof(T);
    const uint64_t placed = uint64_t{same_bits<Bits<T>>(value)} << (bit % 64);
    low |= bit < 64 ? placed : 0;
    high |= bit < 64 ? 0 : placed;
  }
};

RINGOPS_DEVICE int64_t offset_of(const Layout& layout, int64_t index) {
  int64_t offset = 0;
  RINGOPS_ROLLED
  for (int loop = 0; loop + 1 < layout.loops; ++loop) {
    const Divisor& extent = layout.extent[loop];
    const int64_t turns = (__umul64hi(index, extent.multiplier) + index) >> extent.shift;
    offset += (index - turns * extent.value) * layout.stride[loop];
    index = turns;
  }
  return offset + index * layout.stride[layout.loops - 1];
}

template <typename T>
RINGOPS_DEVICE Pack repeat(uint64_t bits) {
  const uint64_t word = bits * (~uint64_t{0} / Bits<T>(~uint64_t{0}));
  return {word, word};
}

/// Loads `count` elements, from number `first` on, of a walk that starts `start` bytes in. `first`
/// is a multiple of the lanes, and lanes past `count` hold copies of elements or zeros.
template <typename T>
RINGOPS_DEVICE Pack load(const Packs& array, int64_t start, int64_t first, int count) {
  if (array.access == Access::value) return repeat<T>(array.bits);
  if (array.access == Access::number) return {array.bits, 0};
  const char* const data = array.data + start;
  if (array.access == Access::repeated) {
    return repeat<T>(*reinterpret_cast<const Bits<T>*>(data + offset_of(array.layout, first)));
  }
  if (array.access == Access::packed && count == kLanes<T>) {
    return *reinterpret_cast<const Pack*>(data + offset_of(array.layout, first));
  }
  // A few loads are issued together, since a thread stalls at the first use of one.
  constexpr int kTogether = kLanes<T> < 4 ? kLanes<T> : 4;
  Pack pack{0, 0};
  RINGOPS_ROLLED
  for (int lane = 0; lane < count; lane += kTogether) {
    int64_t offsets[kTogether];
    RINGOPS_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      offsets[i] = offset_of(array.layout, first + (lane + i < count ? lane + i : lane));
    }
    RINGOPS_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      pack.set(lane + i, *reinterpret_cast<const Bits<T>*>(data + offsets[i]));
    }
  }
  return pack;
}

template <typename T>
RINGOPS_DEVICE void store(const Packs& array, int64_t start, int64_t first, int count, Pack pack) {
  char* const data = array.data + start;
  if (array.access == Access::packed && count == kLanes<T>) {
    *reinterpret_cast<Pack*>(data + offset_of(array.layout, first)) = pack;
    return;
  }
  RINGOPS_ROLLED
  for (int lane = 0; lane < count; ++lane) {
    *reinterpret_cast<Bits<T>*>(data + offset_of(array.layout, first + lane)) =
        pack.get<Bits<T>>(lane);
  }
}

/// How many lanes of the pack that starts at `first` lie before `end`.
template <typename T>
RINGOPS_DEVICE int lanes_before(int64_t end, int64_t first) {
  return end - first < kLanes<T> ? int(end - first) : kLanes<T>;
}

/// The type in which arithmetic on T wraps instead of overflowing.
template <typename T>
using Wrapping = std::conditional_t<!std::is_integral_v<T>, T,
                                    std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;

template <typename T>
RINGOPS_DEVICE T add(T a, T b) {
  return T(Wrapping<T>(a) + Wrapping<T>(b));
}

template <typename T>
RINGOPS_DEVICE T multiply(T a, T b) {
  return T(Wrapping<T>(a) * Wrapping<T>(b));
}

template <typename T>
RINGOPS_DEVICE T negate(T a) {
  return T(-Wrapping<T>(a));
}

/// A zero integer divisor gives 0.
template <typename T>
RINGOPS_DEVICE T divide(T a, T b) {
  if constexpr (!std::is_integral_v<T>) {
    return a / b;
  } else if constexpr (sizeof(T) < 4) {
    return b == 0 ? T(0) : T(int32_t(float(a) / float(b)));
  } else {
    return b == 0 ? 0 : b == -1 ? negate(a) : a / b;
  }
}

template <typename T>
RINGOPS_DEVICE T floor_divide(T a, T b) {
  const T quotient = divide(a, b);
  if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    if (b != 0 && (a < 0) != (b < 0) && multiply(quotient, b) != a) return quotient - 1;
  }
  return quotient;
}

/// A pack of an op's operand, which may be a number: one float32 that stands for every lane.
struct Operand {
  Pack pack;
  bool is_number;

  template <typename T>
  RINGOPS_DEVICE Computed<T> computed(int lane) const {
    if constexpr (!std::is_arithmetic_v<T>) {
      if (is_number) return pack.get<float>(0);
    }
    return convert<Computed<T>>(pack.get<T>(lane));
  }
};

RINGOPS_DEVICE Operand operand_of(const Packs& array, Pack pack) {
  return {pack, array.access == Access::number};
}

/// Calls each(lane, result) with op of the packs' lanes, in the type that T is computed in.
template <typename T, typename Each>
RINGOPS_DEVICE void apply(BinaryOp op, Operand a, Operand b, Operand c, Each each) {
  using C = Computed<T>;
  const auto lanewise = [&](auto function) {
    RINGOPS_UNROLL
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      each(lane, function(a.computed<T>(lane), b.computed<T>(lane), c.computed<T>(lane)));
    }
  };
  switch (op) {
    case BinaryOp::first:
      return lanewise([](C x, C, C) { return x; });
    case BinaryOp::negate_first:
      return lanewise([](C x, C, C) { return negate(x); });
    case BinaryOp::add:
      return lanewise([](C x, C y, C) { return add(x, y); });
    case BinaryOp::subtract:
      return lanewise([](C x, C y, C) { return add(x, negate(y)); });
    case BinaryOp::multiply:
      return lanewise([](C x, C y, C) { return multiply(x, y); });
    case BinaryOp::divide:
      return lanewise([](C x, C y, C) { return divide(x, y); });
    case BinaryOp::floor_divide:
      if constexpr (std::is_integral_v<T>) lanewise([](C x, C y, C) { return floor_divide(x, y); });
      return;
    case BinaryOp::divisor_gradient:
      return lanewise([](C dc, C y, C x) {
        if constexpr (std::is_integral_v<C>) {
          return divide(multiply(negate(dc), divide(x, y)), y);
        } else {
          return -dc * (x / y / y);
        }
      });
    case BinaryOp::true_divide:
    case BinaryOp::min:
    case BinaryOp::max:
      return;
  }
}

template <typename T>
RINGOPS_DEVICE Pack mapped(BinaryOp op, Operand a, Operand b, Operand c) {
  if (op == BinaryOp::first) return a.pack;
  Pack result{0, 0};
  apply<T>(op, a, b, c, [&](int lane, Computed<T> value) { result.set(lane, convert<T>(value)); });
  return result;
}

template <typename A, typename Limits = std::numeric_limits<A>>
constexpr A kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();

template <typename A, typename Limits = std::numeric_limits<A>>
constexpr A kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

template <typename A>
RINGOPS_DEVICE A identity(FoldOp op) {
  if (op == FoldOp::min) return kHighest<A>;
  if (op == FoldOp::max) return kLowest<A>;
  return op == FoldOp::product ? 1 : 0;
}

/// Joins two accumulators. A NaN in either is kept.
template <typename A>
RINGOPS_DEVICE A combine(FoldOp op, A a, A b) {
  if (op == FoldOp::min) return a < b || a != a ? a : b;
  if (op == FoldOp::max) return a > b || a != a ? a : b;
  return op == FoldOp::product ? multiply(a, b) : add(a, b);
}

}  // namespace
}  // namespace ringops::cuda
