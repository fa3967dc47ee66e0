#include "collectives/arguments.h"

#include "core/text.h"
#include "ringops/errors.h"

namespace ringops {

View view_of(const DLTensor& tensor, const char* name, const char* type_name) {
  View view(tensor, name, kAnyDevice);
  require_one_device(view, {});
  if (!type_name) return view;
  const int64_t item = view.shape.from_end(0);
  if (view.item != 1 || view.shape.ndim() == 0 || item == 0 ||
      (view.count != 0 && item > 1 && view.stride_from_end(0) != 1)) {
    reject(name, " must be bytes whose last axis spans one ", type_name);
  }
  view.shape = Shape(view.shape.begin(), view.shape.ndim() - 1);
  view.item = item;
  view.count /= item;
  return view;
}

void require_rank(const Context& context, const char* name, int rank) {
  if (rank < 0 || rank >= context.size()) {
    reject(name, " is ", rank, "; expected 0 to ", context.size() - 1);
  }
}

std::optional<View> at_root(const Context& context, int root, const DLTensor* tensor,
                            const char* name, const char* type_name) {
  require_rank(context, "root", root);
  if (context.rank() != root) return std::nullopt;
  if (!tensor) reject("the root needs ", name);
  return view_of(*tensor, name, type_name);
}

void require_row_for_each_rank(const Context& context, const View& x) {
  if (x.shape.ndim() == 0 || x.shape[0] != context.size()) {
    reject(x.name, " has shape ", describe(x.shape), "; expected a first axis of ", context.size(),
           ", the number of ranks");
  }
}

void require_result(const View& out, const Shape& shape, const View& x) {
  require_output(out, shape, x.dtype);
  if (out.item != x.item) {
    reject<DTypeError>(out.name, " has elements of ", out.item, " bytes; expected ", x.item);
  }
}

Shape stacked(int64_t length, const Shape& rest) {
  Shape shape;
  shape.push(length);
  for (int64_t extent : rest) shape.push(extent);
  return shape;
}

Shape row_shape(const View& x) {
  if (x.shape.ndim() == 0) reject(x.name, " has shape (); expected at least one axis");
  return {x.shape.begin() + 1, x.shape.ndim() - 1};
}

const View& Source::preserve(const View& x) {
  copy_ = std::make_unique<Copy>(x, collective_stream());
  return copy_->view;
}

}  // namespace ringops
