// Along each axis, the indices that one rank holds before and another after are evenly spaced. So
// what passes between two ranks is a strided view of each one's block, and nothing is packed.
#include <numeric>

#include "core/dtypes.h"
#include "core/text.h"
#include "dist/agreement.h"
#include "dist/layouts.h"
#include "dist/operands.h"
#include "ringops/collectives.h"
#include "ringops/operand.h"

namespace ringops {
namespace {

/// The indices that `other` has too, as places within `own`.
Indices shared_places(const Indices& own, const Indices& other, int64_t extent) {
  const int64_t period = std::lcm(own.step, other.step), step = period / own.step;
  for (int64_t place = 0; place < step && place < own.count; ++place) {
    const int64_t index = own.first + place * own.step;
    if (index % other.step == other.first) return {place, step, (extent - index - 1) / period + 1};
  }
  return {0, 1, 0};
}

/// The elements of `block` that `rank` holds under `other`, transposed: collectives walk a tensor
/// by rows, and a block lies by columns.
Operand shared_part(const Operand& block, const Distribution& other, int rank) {
  const Distribution& own = *block.form().distribution;
  const auto places = [&](int axis) {
    return shared_places(own.held(axis), other.held(axis, rank), own.extent(axis));
  };
  return block.part(0, places(0)).part(1, places(1)).transposed();
}

}  // namespace

void redistribute(const Distribution& from, const DLTensor& block, const Distribution& to,
                  DLTensor& out) {
  Context& context = from.grid().context();
  if (&context != &to.grid().context()) reject("the two grids belong to different groups");
  if (from.extent(0) != to.extent(0) || from.extent(1) != to.extent(1)) {
    reject("a matrix of shape (", from.extent(0), ", ", from.extent(1), ") cannot become one of (",
           to.extent(0), ", ", to.extent(1), ")");
  }
  const Operand source(block, from), target(out, to);
  const View source_view(block, "block"), target_view(out, "out");
  require_output(target_view, target_view.shape, source_view.dtype);
  require_disjoint(source_view, target_view);

  if (from.layout() == Layout::star_star || from == to) {
    const int rank = context.rank();
    return assign(shared_part(target, from, rank), shared_part(source, to, rank));
  }
  require_agreement(context, text("move a ", from.extent(0), " x ", from.extent(1), " matrix from ",
                                  placing(from), " to ", placing(to)));
  std::vector<Operand> outgoing, incoming;
  for (int rank = 0; rank < context.size(); ++rank) {
    outgoing.push_back(shared_part(source, to, rank));
    incoming.push_back(shared_part(target, from, rank));
  }
  alltoallv(context, tensors_of(outgoing), tensors_of(incoming));
}

}  // namespace ringops
