#include "dist/line.h"

#include "core/text.h"
#include "dist/agreement.h"
#include "dist/layouts.h"
#include "dist/operands.h"
#include "ringops/collectives.h"

namespace ringops {

Line::Line(const Distribution& distribution, int axis, const std::string& purpose)
    : context_(distribution.grid().context()), members_(distribution.sharers(axis)) {
  require_agreement(context_,
                    text(purpose, " along axis ", axis, " of a ", distribution.extent(0), " x ",
                         distribution.extent(1), " matrix in ", placing(distribution)));
}

void Line::trade(DLDataType dtype, const ByPlace& outgoing, const ByPlace& incoming) const {
  const Operand nothing = new_array(dtype, {0});
  std::vector<Operand> blocks(context_.size(), nothing), outputs = blocks;
  for (size_t place = 0; place < members_.size(); ++place) {
    blocks[members_[place]] = outgoing(place).value_or(nothing);
    outputs[members_[place]] = incoming(place).value_or(nothing);
  }
  alltoallv(context_, tensors_of(blocks), tensors_of(outputs));
}

void Line::broadcast(const Operand& x) const {
  if (is_whole()) return ringops::broadcast(context_, Output(x), 0);
  const bool is_first = context_.rank() == members_[0];
  const auto x_if = [&](bool wanted) { return wanted ? std::optional(x) : std::nullopt; };
  trade(
      x.form().dtype, [&](size_t place) { return x_if(is_first && place > 0); },
      [&](size_t place) { return x_if(!is_first && place == 0); });
}

void Line::allreduce(const Operand& x, ReduceMode mode) const {
  const ReduceOp op = mode == ReduceMode::product ? ReduceOp::product
                      : mode == ReduceMode::min   ? ReduceOp::min
                      : mode == ReduceMode::max   ? ReduceOp::max
                                                  : ReduceOp::sum;
  if (is_whole()) return ringops::allreduce(context_, Output(x), op);
  Extents shape = x.form().local_shape();
  shape.push_back(members_.size());
  const Operand all = new_array(x.form().dtype, shape);
  trade(
      x.form().dtype, [&](size_t) { return x; },
      [&](size_t place) { return all.part(2, {int64_t(place), 1, 1}); });
  Reduction(mode, Extents{2}).run(all.local(), Output(x));
}

void Line::allgather(const Operand& x, const std::vector<Operand>& parts) const {
  if (is_whole()) return allgatherv(context_, x.local(), tensors_of(parts));
  trade(x.form().dtype, [&](size_t) { return x; }, [&](size_t place) { return parts[place]; });
}

}  // namespace ringops
