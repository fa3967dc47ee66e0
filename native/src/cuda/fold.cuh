// The reduction kernels. FoldJob says how their threads are arranged.
//
// A thread folds a short chain of packs, lane by lane. A tree then joins the members of each slot:
// by shuffles within a warp, and through shared memory between warps. There are no atomics, so the
// order of the arithmetic is the same on every run.
#pragma once

#include "core/integer_mean.h"
#include "cuda/elements.cuh"

namespace ringops::cuda {
namespace {

/// Registers hold no integer narrower than 32 bits, and narrowing at the end wraps the same way.
template <typename T>
using Accumulator =
    std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, int32_t, Computed<T>>;

/// Where a thread is in a task.
template <typename T, bool Columns>
struct Place {
  RINGOPS_DEVICE Place(const FoldJob& job, int64_t task) : members(1 << job.member_bits) {
    const int slots = kThreads >> job.member_bits, thread = threadIdx.x;
    member = Columns ? thread / slots : thread & (members - 1);
    const int slot = Columns ? thread & (slots - 1) : thread >> job.member_bits;
    part = job.parts == 1 ? 0 : task / job.tiles;
    output = ((task - part * job.tiles) * slots + slot) * (Columns ? kLanes<T> : 1);

    const int64_t steps = Columns ? job.length : (job.length + kLanes<T> - 1) / kLanes<T>;
    const int64_t part_end = (part + 1) * job.steps_in_part;
    begin = part * job.steps_in_part + member;
    end = output >= job.outputs ? 0 : part_end < steps ? part_end : steps;
  }

  /// A step's pack, as the arguments of load() and store().
  RINGOPS_DEVICE int64_t start(const Folded& array, int64_t step) const {
    return offset_of(array.across, Columns ? step : output);
  }
  RINGOPS_DEVICE int64_t first(int64_t step) const { return Columns ? output : step * kLanes<T>; }
  RINGOPS_DEVICE int count(const FoldJob& job, int64_t step) const {
    return lanes_before<T>(Columns ? job.outputs : job.length, first(step));
  }

  RINGOPS_DEVICE Pack load_step(const FoldJob& job, const Folded& array, int64_t step) const {
    return load<T>(array.packs, start(array, step), first(step), count(job, step));
  }

  int members, member;
  int64_t part, output, begin, end;
};

template <typename T, typename A>
RINGOPS_DEVICE void absorb(FoldOp op, A (&acc)[kLanes<T>], Pack pack, int count) {
  const auto lanewise = [&](auto function) {
    RINGOPS_UNROLL
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      if (lane < count) acc[lane] = function(acc[lane], convert<A>(pack.get<T>(lane)));
    }
  };
  switch (op) {
    case FoldOp::sum:
      return lanewise([](A a, A x) { return add(a, x); });
    case FoldOp::sum_sqr:
      return lanewise([](A a, A x) { return add(a, multiply(x, x)); });
    case FoldOp::product:
      return lanewise([](A a, A x) { return multiply(a, x); });
    case FoldOp::min:
      return lanewise([](A a, A x) { return combine(FoldOp::min, a, x); });
    case FoldOp::max:
      return lanewise([](A a, A x) { return combine(FoldOp::max, a, x); });
  }
}

/// Joins the values of threads whose numbers differ only in the bits from `nearest` up to, and not
/// including, `span`. The first of them gets the result. All of a block's threads must call it.
template <typename A>
RINGOPS_DEVICE A join_threads(FoldOp op, A value, int nearest, int span, A* shared) {
  for (int distance = nearest; distance < span && distance < kWarp; distance *= 2) {
    value = combine(op, value, __shfl_xor_sync(0xffffffff, value, distance));
  }
  const int step = nearest < kWarp ? kWarp : nearest;
  if (step >= span) return value;

  const int thread = threadIdx.x;
  shared[thread] = value;
  __syncthreads();  // Every warp's value is there.
  if (thread % span < step) {
    for (int distance = step; distance < span; distance += step) {
      value = combine(op, value, shared[thread + distance]);
    }
  }
  __syncthreads();  // No warp still reads what the next call overwrites.
  return value;
}

template <typename A>
RINGOPS_DEVICE A scaled(A value, int64_t divisor) {
  return divisor == 1 ? value : divisor == -1 ? negate(value) : divide(value, A(divisor));
}

/// Scales one result and stores it, in whichever type the output has.
template <typename A>
RINGOPS_DEVICE void store_result(const FoldJob& job, int64_t index, A value) {
  char* const to = job.out.data + offset_of(job.out.layout, index);
  if (std::is_same_v<A, int64_t> && job.refines) {
    const double estimate = job.out_type == DType::int64 ? *reinterpret_cast<const double*>(to)
                                                         : *reinterpret_cast<const float*>(to);
    value = exact_mean(estimate, value, job.divisor);
  } else {
    value = scaled(value, job.divisor);
  }
  const auto as = [&](auto element) {
    *reinterpret_cast<decltype(element)*>(to) = convert<decltype(element)>(value);
  };
  if constexpr (std::is_same_v<A, float>) {
    if (job.out_type == DType::float16) return as(float16{});
    if (job.out_type == DType::bfloat16) return as(bfloat16{});
  } else if constexpr (std::is_integral_v<A>) {
    if (job.out_type == DType::int8 || job.out_type == DType::uint8) return as(uint8_t{});
    if (job.out_type == DType::int16) return as(int16_t{});
    if (job.out_type == DType::int32) return as(int32_t{});
  }
  as(A{});
}

template <typename T, typename A, bool Columns>
RINGOPS_DEVICE void finish(const FoldJob& job, const Place<T, Columns>& place,
                           A (&acc)[kLanes<T>]) {
  __shared__ A shared[kThreads];
  const bool writes = place.member == 0 && place.output < job.outputs;
  const int64_t index = place.part * job.outputs + place.output;
  if constexpr (Columns) {
    const int count = writes ? lanes_before<T>(job.outputs, place.output) : 0;
    // The host marks the output as packed only if its elements are the input's.
    const bool packed = job.out.access == Access::packed;
    Pack results{0, 0};
    RINGOPS_UNROLL
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      const A joined =
          join_threads(job.op, acc[lane], kThreads >> job.member_bits, kThreads, shared);
      if (lane >= count) continue;
      packed ? results.set(lane, convert<T>(scaled(joined, job.divisor)))
             : store_result(job, index + lane, joined);
    }
    if (packed && writes) store<T>(job.out, 0, index, count, results);
  } else {
    RINGOPS_UNROLL
    for (int half = kLanes<T> / 2; half > 0; half /= 2) {
      RINGOPS_UNROLL
      for (int lane = 0; lane < half; ++lane)
        acc[lane] = combine(job.op, acc[lane], acc[lane + half]);
    }
    const A value = join_threads(job.op, acc[0], 1, place.members, shared);
    if (writes) store_result(job, index, value);
  }
}

template <typename T, typename A, bool Columns>
RINGOPS_KERNEL fold_kernel(const __grid_constant__ FoldJob job) {
  constexpr int kTogether = 4;
  for (int64_t task = blockIdx.x; task < job.tiles * job.parts; task += gridDim.x) {
    const Place<T, Columns> place(job, task);
    A acc[kLanes<T>];
    RINGOPS_UNROLL
    for (int lane = 0; lane < kLanes<T>; ++lane) acc[lane] = identity<A>(job.op);

    // Whole packs are loaded several at a time, to keep enough of them on their way from memory.
    int64_t step = place.begin;
    if (job.x.packs.access == Access::packed) {
      for (int64_t last = step + (kTogether - 1) * place.members;
           last < place.end && place.count(job, last) == kLanes<T>;
           last += kTogether * place.members, step += kTogether * place.members) {
        const char* addresses[kTogether];
        RINGOPS_UNROLL
        for (int i = 0; i < kTogether; ++i) {
          const int64_t own = step + i * place.members;
          addresses[i] = job.x.packs.data + place.start(job.x, own) +
                         offset_of(job.x.packs.layout, place.first(own));
        }
        Pack packs[kTogether];
        RINGOPS_UNROLL
        for (int i = 0; i < kTogether; ++i) packs[i] = *reinterpret_cast<const Pack*>(addresses[i]);
        RINGOPS_UNROLL
        for (int i = 0; i < kTogether; ++i) absorb<T>(job.op, acc, packs[i], kLanes<T>);
      }
    }
    for (; step < place.end; step += place.members) {
      absorb<T>(job.op, acc, place.load_step(job, job.x, step), place.count(job, step));
    }
    finish(job, place, acc);
  }
}

/// Sums one gradient's terms, and writes the other gradient from the same loads.
template <typename T, bool Columns>
RINGOPS_KERNEL terms_kernel(const __grid_constant__ TermsJob terms) {
  using A = Accumulator<T>;
  const FoldJob& job = terms.fold;
  for (int64_t task = blockIdx.x; task < job.tiles * job.parts; task += gridDim.x) {
    const Place<T, Columns> place(job, task);
    A acc[kLanes<T>] = {};
    for (int64_t step = place.begin; step < place.end; step += place.members) {
      const int count = place.count(job, step);
      const Operand dc{place.load_step(job, job.x, step), false};
      const Operand a = operand_of(terms.a.packs, place.load_step(job, terms.a, step));
      const Operand b = operand_of(terms.b.packs, place.load_step(job, terms.b, step));
      apply<T>(terms.op, dc, terms.of_a ? a : b, terms.of_a ? b : a,
               [&](int lane, Computed<T> term) {
                 if (lane < count) acc[lane] = add(acc[lane], A(term));
               });
      if (!terms.side.packs.data) continue;
      store<T>(terms.side.packs, place.start(terms.side, step), place.first(step), count,
               mapped<T>(terms.side_op, dc, terms.side_of_a ? a : b, terms.side_of_a ? b : a));
    }
    finish(job, place, acc);
  }
}

}  // namespace
}  // namespace ringops::cuda
