#include "core/text.h"
#include "cuda/jobs.cuh"

namespace ringops::cuda {

// With 2^shift the least power of two not below the value, the multiplier is the low 64 bits of
// 2^(64 + shift) / value, rounded up.
Divisor::Divisor(int64_t value) : value(value), shift(0) {
  while ((uint64_t{1} << shift) < uint64_t(value)) ++shift;
  const unsigned __int128 excess = (uint64_t{1} << shift) - value;
  multiplier = uint64_t((excess << 64) / value) + 1;
}

Layout::Layout(const Loops<1>& nest) : loops(std::max(nest.size(), 1)), extent{}, stride{} {
  if (loops > kMostLoops) {
    reject("on a device, an array may have ", kMostLoops, " kept and ", kMostLoops,
           " reduced axes that do not run on into each other; this one has ", loops);
  }
  for (int loop = 0; loop < loops; ++loop) {
    if (loop + 1 < loops) extent[loop] = Divisor(nest[loop].extent);
    stride[loop] = nest[loop].stride[0];
  }
}

Packs packs_of(char* data, int64_t item, Loops<1> loops, const Loops<1>& others) {
  loops.collapse();
  const Axis<1> inner = loops[0];
  const bool within_rows = loops.size() <= 1 || inner.extent * item % kPackBytes == 0;
  uintptr_t low_bits = reinterpret_cast<uintptr_t>(data);
  for (int loop = 1; loop < loops.size(); ++loop) low_bits |= loops[loop].stride[0];
  for (const Axis<1>& axis : others) low_bits |= axis.stride[0];

  Access access = Access::strided;
  if (within_rows && inner.stride[0] == 0) access = Access::repeated;
  if (within_rows && inner.stride[0] == item && low_bits % kPackBytes == 0) access = Access::packed;
  return {data, Layout(loops), access, 0};
}

const Kernels& kernels(DType dtype) {
  return *visit_dtype(dtype, [](auto tag) { return &kernels_of<typename decltype(tag)::type>(); });
}

}  // namespace ringops::cuda
