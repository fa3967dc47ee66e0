// What the collectives' entry points have in common.
#pragma once

#include <optional>

#include "collectives/labels.h"
#include "collectives/span.h"
#include "core/view.h"
#include "cuda/devices.h"
#include "ringops/collectives.h"

namespace ringops {

/// With a `type_name`, the tensor's last axis becomes the view's element.
View view_of(const DLTensor& tensor, const char* name, const char* type_name);

inline Call describe_call(Collective collective, const View& x, const char* type_name,
                          int32_t detail = 0, Algorithm algorithm = Algorithm::automatic) {
  return {
      0, uint64_t(x.count), label_of(x.dtype, type_name), detail, collective, 0, uint8_t(algorithm),
      0, label_of(x.shape)};
}

void require_rank(const Context& context, const char* name, int rank);

/// The root's tensor. Other ranks' are ignored.
std::optional<View> at_root(const Context& context, int root, const DLTensor* tensor,
                            const char* name, const char* type_name);

void require_row_for_each_rank(const Context& context, const View& x);

/// Checks that `out` can hold elements like those of `x` in this shape.
void require_result(const View& out, const Shape& shape, const View& x);

/// (length, *rest).
Shape stacked(int64_t length, const Shape& rest);

/// The shape of one row of `x`, which must have an axis.
Shape row_shape(const View& x);

/// Whether `part` is exactly the dense share `index` of the dense `whole`.
inline bool is_share(const View& part, const View& whole, int64_t index) {
  return part.data == whole.data + index * part.bytes() && part.contiguous() && whole.contiguous();
}

/// An input, or a copy of it if writing the output could damage it.
class Source {
 public:
  Source(const View& x, bool at_risk) : flat_(at_risk ? preserve(x) : x) {}

  Span span() const { return flat_.span(); }

 private:
  const View& preserve(const View& x);

  std::unique_ptr<Copy> copy_;
  Flat flat_;
};

}  // namespace ringops
