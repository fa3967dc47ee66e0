// Collectives on tensors of any strides. rings.h has typed forms for plain buffers.
//
// Every rank ends with the same bits, or throws. A rank that rejects its own arguments abandons the
// group, so that the others do not wait for it.
#pragma once

#include <string>
#include <vector>

#include "ringops/context.h"
#include "ringops/dlpack.h"

namespace ringops {

/// How an allreduce combines the ranks' values. float16 is accumulated in float32, and an integer
/// mean is summed in 64 bits and truncated.
enum class ReduceOp { sum, product, min, max, mean, custom };

/// The route that a collective's data takes.
enum class Algorithm {
  automatic,  ///< One step for small messages, the ring for the rest. Its name is "auto".
  ring,
};

/// The built-in op called `name`. Throws std::invalid_argument, listing the names, if there is
/// none.
ReduceOp reduce_op_named(const std::string& name);

/// The algorithm called `name`. Throws std::invalid_argument, listing the names, if there is none.
Algorithm algorithm_named(const std::string& name);

/// Gathers every rank's `x`, of any element type, into `out` of shape (size, *x.shape).
void allgather(Context& context, const DLTensor& x, DLTensor& out,
               Algorithm algorithm = Algorithm::automatic);

/// Gathers K tensors of one shape from every rank into `out` of shape (size, K, *shape).
void allgather_many(Context& context, const std::vector<DLTensor>& inputs, DLTensor& out,
                    Algorithm algorithm = Algorithm::automatic);

/// Replaces `x` on every rank by the elementwise reduction over all ranks.
void allreduce(Context& context, DLTensor& x, ReduceOp op = ReduceOp::sum,
               Algorithm algorithm = Algorithm::automatic);

/// Returns when every rank has called it.
void barrier(Context& context);

}  // namespace ringops
