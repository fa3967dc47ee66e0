#include "cpu/reducer.h"

#include "core/copy.h"
#include "core/dtypes.h"
#include "core/integer_mean.h"
#include "cpu/elementwise.h"

namespace ringops::cpu {
namespace {

// A smaller output stays in the cache even while a large input streams through it.
constexpr int64_t kLeastBypassedBytes = 2 << 20;

}  // namespace

Results::Results(const View& x, AxisSet axes, const View& out, DType accumulator, int64_t divisor,
                 bool refines)
    : data_(output_loops(x, axes, out, loops_)),
      item_(out.item),
      convert_(kernels().convert(computable(out.dtype), accumulator)),
      divisor_(divisor),
      refines_(refines),
      converts_(divisor != 1 || computable(out.dtype) != accumulator),
      bypass_cache_(out.bytes() >= kLeastBypassedBytes &&
                    should_bypass_cache(out, x.bytes() + out.bytes())) {}

template <typename Estimate, typename Mean>
void Results::refine(const char* sums, int64_t first, int64_t count) const {
  for (int64_t i = 0; i < count; ++i) {
    char* const to = data_ + (loops_.size() == 1 ? (first + i) * loops_[0].stride[0]
                                                 : loops_.offsets(first + i)[0]);
    Estimate estimate;
    int64_t sum;
    std::memcpy(&estimate, to, sizeof estimate);
    std::memcpy(&sum, sums + i * sizeof sum, sizeof sum);
    const Mean mean = exact_mean(estimate, sum, divisor_);
    std::memcpy(to, &mean, sizeof mean);
  }
}

void Results::write(char* acc, int64_t first, int64_t count) const {
  if (refines_ && item_ == 8) return refine<double, int64_t>(acc, first, count);
  if (refines_) return refine<float, int32_t>(acc, first, count);
  const bool dense = loops_.size() == 0 || (loops_.size() == 1 && loops_[0].stride[0] == item_);
  if (dense && !bypass_cache_) return convert_(data_ + first * item_, acc, count, divisor_);
  if (converts_) convert_(acc, acc, count, divisor_);
  if (dense) {
    return kernels().binary(BinaryOp::first, DType::int8)(
        {data_ + first * item_, 0, {acc, 0, false}, {}, 1, count * item_, true, true});
  }

  // Whole rows of the innermost loop go together, since they may be short.
  const Axis<1> inner = loops_[0], outer = loops_[1];
  for (int64_t done = 0; done < count;) {
    const int64_t output = first + done, row = output / inner.extent;
    const int64_t run = std::min(count - done, inner.extent - output % inner.extent);
    const int64_t rows =
        run < inner.extent ? 1 : std::min((count - done) / run, outer.extent - row % outer.extent);
    Loops<2> box;
    box.push({run, {inner.stride[0], item_}});
    box.push({rows, {outer.stride[0], run * item_}});
    copy_box(data_ + loops_.offsets(output)[0], acc + done * item_, box, item_);
    done += run * rows;
  }
}

}  // namespace ringops::cpu
