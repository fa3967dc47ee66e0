#include "cpu/box_folder.h"

#include "cpu/gather.h"

namespace ringops::cpu {
namespace {

void fold_block(const FoldKernels& kernels, Block block, int64_t item, char* to) {
  if (block.depth == 1 && block.batch_stride == block.width * item) {
    block.width *= std::exchange(block.batch, 1);
  }
  (block.width < kernels.lanes ? kernels.fold_narrow : kernels.fold_wide)(to, block);
}

FoldOp combining(FoldOp op) {
  if (op == FoldOp::sum_sqr || op == FoldOp::dot) return FoldOp::sum;
  return op == FoldOp::any_zero ? FoldOp::max : op;
}

/// Those of the loops that the box takes more than one step of.
LoopSet running(const ReduceBox& box, int loops, LoopSet set) {
  LoopSet found = 0;
  for (int loop = 0; loop < loops; ++loop) found |= LoopSet{box.extent[loop] > 1} << loop;
  return found & set;
}

}  // namespace

Folding::Folding(FoldOp op, DType input_type, DType accumulator)
    : input(kernels().fold(op, input_type, accumulator)),
      partial(kernels().fold(combining(op), accumulator, accumulator)) {}

void BoxFolder::fold_input(const ReduceBox& box, LoopSet along, char* acc) {
  const char* from = plan_.data[kX] + box.start[kX];
  if (plan_.direct && along != plan_.reduced) {
    return fold_block(
        folding_.input,
        {from, box.extent[1], plan_.loops[1].stride[kX], box.extent[0], plan_.item, 1, false},
        plan_.item, acc);
  }
  if (plan_.direct) {
    const int depth = plan_.depth_loop;
    const LoopSet others = ~(LoopSet{1} << depth);
    const bool last = running(box, plan_.loops.size(), along & others) == 0;
    const Block block{from,
                      plan_.tiling.volume(box, others & ~LoopSet{1}),
                      plan_.batch_stride,
                      box.extent[depth],
                      plan_.loops[depth].stride[kX],
                      depth == 0 ? 1 : box.extent[0],
                      plan_.prefetch,
                      plan_.factor_offset};
    fold_block(folding_.input, block, plan_.item, last ? acc : buffer());
    if (!last) fold_dense(box, others, along, buffer(), false, acc);
    return;
  }

  Loops<1> own;
  for (int loop = 0; loop < plan_.loops.size(); ++loop) {
    own.push({box.extent[loop], {plan_.loops[loop].stride[kX]}});
  }
  own.collapse();
  if (own.size() > 1 || own[0].stride[0] != plan_.item) {
    gather(buffer(), from, own, plan_.item);
    from = buffer();
  }
  fold_dense(box, kAllLoops, along, from, true, acc);
}

void BoxFolder::fold_buffer(const ReduceBox& box, LoopSet along, char* acc) {
  fold_dense(box, kAllLoops, along, buffer(), false, acc);
}

// One pass for each run of neighbouring loops to fold, from one buffer to the other.
void BoxFolder::fold_dense(const ReduceBox& box, LoopSet present, LoopSet along, const char* from,
                           bool from_input, char* acc) {
  const int loops = plan_.loops.size();
  present = running(box, loops, present);
  int64_t width = 1, batch = plan_.tiling.volume(box, present);
  int loop = 0;
  for (bool last = false; !last; from_input = false) {
    int64_t depth = 1;
    for (; loop < loops; ++loop) {
      if (!contains(present, loop)) continue;
      if (!contains(along, loop) && depth > 1) break;
      (contains(along, loop) ? depth : width) *= box.extent[loop];
      batch /= box.extent[loop];
    }
    last = (present & along) >> loop == 0;
    char* to = last ? acc : buffers_[from == buffers_[0]];
    const int64_t item = from_input ? plan_.item : plan_.accumulator_item;
    fold_block(from_input ? folding_.input : folding_.partial,
               {from, batch, depth * width * item, depth, width * item, width, false}, item, to);
    from = to;
  }
}

}  // namespace ringops::cpu
