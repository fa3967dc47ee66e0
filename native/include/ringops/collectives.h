// Collectives on tensors of any strides. rings.h has typed forms for plain buffers.
//
// Every rank ends with the same bits, or throws. An output may overlap an input. A rank that
// rejects its own arguments refuses the call, as Context::refuse describes.
//
// A function with the prefix `i` starts its namesake, and returns a Request. A group's collectives
// run in the order in which they were called, and ranks may differ in which form they call.
//
// A function that ends in `_alloc` is for results whose shapes only other ranks know. It first
// exchanges those, and gives the result in new memory on the host. Every rank calls that form.
//
// Those that only move data, and custom reductions, take any element type. For one that DLPack
// cannot describe, pass tensors of bytes with one more axis, which spans an element, and name the
// type in `type_name`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ringops/context.h"
#include "ringops/dlpack.h"
#include "ringops/messages.h"
#include "ringops/request.h"

namespace ringops {

/// How the ranks' values are combined. 16-bit floats are accumulated in float32. Integers have
/// no mean, and complex numbers no order. The logical and bitwise ops take bools and integers. The
/// sum of bools is their logical or.
enum class ReduceOp {
  sum,
  product,
  min,
  max,
  mean,
  custom,
  logical_and,
  logical_or,
  logical_xor,
  bitwise_and,
  bitwise_or,
  bitwise_xor
};

/// The route that a collective's data takes.
enum class Algorithm {
  automatic,  ///< Few steps for small messages, the ring for the rest. Its name is "auto".
  ring,
};

/// The built-in op called `name`. Throws std::invalid_argument, listing the names, if there is
/// none.
ReduceOp reduce_op_named(const std::string& name);

/// The algorithm called `name`. Throws std::invalid_argument, listing the names, if there is none.
Algorithm algorithm_named(const std::string& name);

/// A built-in op, or a function of the caller's.
class Reducer {
 public:
  /// Folds `count` elements of `x` into `acc`, and must be associative and commutative. Returning
  /// false fails the collective on every rank that still needs the result.
  using Fold = std::function<bool(void* acc, const void* x, size_t count)>;

  Reducer(ReduceOp op = ReduceOp::sum);
  explicit Reducer(Fold fold);

  ReduceOp op() const { return op_; }
  const Fold& fold() const { return fold_; }

 private:
  ReduceOp op_;
  Fold fold_;
};

/// Returns when every rank has called it.
void barrier(Context& context, Algorithm algorithm = Algorithm::automatic);
Request ibarrier(Context& context, Algorithm algorithm = Algorithm::automatic);

/// Replaces `x` on every rank by the elementwise reduction over all ranks.
void allreduce(Context& context, DLTensor& x, const Reducer& reducer = Reducer(),
               Algorithm algorithm = Algorithm::automatic, const char* type_name = nullptr);
Request iallreduce(Context& context, DLTensor& x, const Reducer& reducer = Reducer(),
                   Algorithm algorithm = Algorithm::automatic, const char* type_name = nullptr);

/// Puts that reduction in `out`.
void allreduce_into(Context& context, const DLTensor& x, DLTensor& out,
                    const Reducer& reducer = Reducer(), Algorithm algorithm = Algorithm::automatic,
                    const char* type_name = nullptr);
Request iallreduce_into(Context& context, const DLTensor& x, DLTensor& out,
                        const Reducer& reducer = Reducer(),
                        Algorithm algorithm = Algorithm::automatic,
                        const char* type_name = nullptr);

/// Puts the reduction of `x` over ranks 0 to this one in `out`, which may be `x`. There is no mean.
void scan(Context& context, const DLTensor& x, DLTensor& out, const Reducer& reducer = Reducer(),
          Algorithm algorithm = Algorithm::automatic, const char* type_name = nullptr);
Request iscan(Context& context, const DLTensor& x, DLTensor& out,
              const Reducer& reducer = Reducer(), Algorithm algorithm = Algorithm::automatic,
              const char* type_name = nullptr);

/// Reduces `x` over all ranks, and gives each rank its equal share of the first axis.
void reduce_scatter(Context& context, const DLTensor& x, DLTensor& out,
                    const Reducer& reducer = Reducer(), Algorithm algorithm = Algorithm::automatic,
                    const char* type_name = nullptr);
Request ireduce_scatter(Context& context, const DLTensor& x, DLTensor& out,
                        const Reducer& reducer = Reducer(),
                        Algorithm algorithm = Algorithm::automatic,
                        const char* type_name = nullptr);

/// Reduces `x` over all ranks into the root's `out`, which may be `x`. The others pass null.
void reduce_to_root(Context& context, const DLTensor& x, DLTensor* out, int root,
                    const Reducer& reducer = Reducer(), Algorithm algorithm = Algorithm::automatic,
                    const char* type_name = nullptr);
Request ireduce_to_root(Context& context, const DLTensor& x, DLTensor* out, int root,
                        const Reducer& reducer = Reducer(),
                        Algorithm algorithm = Algorithm::automatic,
                        const char* type_name = nullptr);

/// Gathers every rank's `x` into `out` of shape (size, *x.shape).
void allgather(Context& context, const DLTensor& x, DLTensor& out,
               Algorithm algorithm = Algorithm::automatic, const char* type_name = nullptr);
Request iallgather(Context& context, const DLTensor& x, DLTensor& out,
                   Algorithm algorithm = Algorithm::automatic, const char* type_name = nullptr);

/// Gathers K tensors of one shape from every rank into `out` of shape (size, K, *shape).
void allgather_many(Context& context, const std::vector<DLTensor>& inputs, DLTensor& out,
                    Algorithm algorithm = Algorithm::automatic, const char* type_name = nullptr);
Request iallgather_many(Context& context, const std::vector<DLTensor>& inputs, DLTensor& out,
                        Algorithm algorithm = Algorithm::automatic,
                        const char* type_name = nullptr);

/// Replaces `x` on every rank by the root's.
void broadcast(Context& context, DLTensor& x, int root, Algorithm algorithm = Algorithm::automatic,
               const char* type_name = nullptr);
Request ibroadcast(Context& context, DLTensor& x, int root,
                   Algorithm algorithm = Algorithm::automatic, const char* type_name = nullptr);

/// Gathers every rank's `x` into the root's `out` of shape (size, *x.shape). The others pass null.
void gather(Context& context, const DLTensor& x, DLTensor* out, int root,
            const char* type_name = nullptr);
Request igather(Context& context, const DLTensor& x, DLTensor* out, int root,
                const char* type_name = nullptr);

/// Gives rank r the root's x[r]. The others pass null for `x`.
void scatter(Context& context, const DLTensor* x, DLTensor& out, int root,
             const char* type_name = nullptr);
Request iscatter(Context& context, const DLTensor* x, DLTensor& out, int root,
                 const char* type_name = nullptr);

/// A collective to precede a scatter whose shape only the root knows. Returns the root's
/// `description`, of at most 64 KiB, on every rank.
std::string announce_scatter(Context& context, const std::string& description, int root);

/// Sends x[r] to rank r, and puts what rank r sent in out[r].
void alltoall(Context& context, const DLTensor& x, DLTensor& out, const char* type_name = nullptr);
Request ialltoall(Context& context, const DLTensor& x, DLTensor& out,
                  const char* type_name = nullptr);

/// A collective that returns the length of the first axis of each rank's `x`.
std::vector<int64_t> allgatherv_lengths(Context& context, const DLTensor& x,
                                        const char* type_name = nullptr);

/// Puts rank r's `x` in outputs[r]. They may differ in the first axis.
void allgatherv(Context& context, const DLTensor& x, const std::vector<DLTensor>& outputs,
                Algorithm algorithm = Algorithm::automatic, const char* type_name = nullptr);
Request iallgatherv(Context& context, const DLTensor& x, const std::vector<DLTensor>& outputs,
                    Algorithm algorithm = Algorithm::automatic, const char* type_name = nullptr);

/// A collective that returns the length of the first axis of the block that each rank has for this.
std::vector<int64_t> alltoallv_lengths(Context& context, const std::vector<DLTensor>& blocks,
                                       const char* type_name = nullptr);

/// Sends blocks[r] to rank r, and puts what rank r sent in outputs[r], which has as many elements.
void alltoallv(Context& context, const std::vector<DLTensor>& blocks,
               const std::vector<DLTensor>& outputs, const char* type_name = nullptr);
Request ialltoallv(Context& context, const std::vector<DLTensor>& blocks,
                   const std::vector<DLTensor>& outputs, const char* type_name = nullptr);

/// Joins every rank's `x` along the first axis.
Received allgatherv_alloc(Context& context, const DLTensor& x,
                          Algorithm algorithm = Algorithm::automatic,
                          const char* type_name = nullptr);
Request iallgatherv_alloc(Context& context, const DLTensor& x,
                          Algorithm algorithm = Algorithm::automatic,
                          const char* type_name = nullptr);

/// Sends blocks[r] to rank r, and joins the blocks that came along the first axis.
Received alltoallv_alloc(Context& context, const std::vector<DLTensor>& blocks,
                         const char* type_name = nullptr);
Request ialltoallv_alloc(Context& context, const std::vector<DLTensor>& blocks,
                         const char* type_name = nullptr);

/// Joins every rank's `x` along the first axis on the root. The others get no memory.
Received gatherv_alloc(Context& context, const DLTensor& x, int root,
                       const char* type_name = nullptr);
Request igatherv_alloc(Context& context, const DLTensor& x, int root,
                       const char* type_name = nullptr);

/// Gives rank r the root's blocks[r], which may differ in the first axis. The others pass none.
/// `kind` is as for `send`.
Received scatterv_alloc(Context& context, const std::vector<DLTensor>& blocks, int root,
                        const char* type_name = nullptr, int kind = 0);
Request iscatterv_alloc(Context& context, const std::vector<DLTensor>& blocks, int root,
                        const char* type_name = nullptr, int kind = 0);

/// As `scatter`, but any rank may pass null for `out`.
Received scatter_alloc(Context& context, const DLTensor* x, DLTensor* out, int root,
                       const char* type_name = nullptr, int kind = 0);
Request iscatter_alloc(Context& context, const DLTensor* x, DLTensor* out, int root,
                       const char* type_name = nullptr, int kind = 0);

/// Gives every rank a copy of the root's `x`. The others pass null.
Received broadcast_alloc(Context& context, const DLTensor* x, int root,
                         const char* type_name = nullptr, int kind = 0);
Request ibroadcast_alloc(Context& context, const DLTensor* x, int root,
                         const char* type_name = nullptr, int kind = 0);

/// Starts Context::split.
Request isplit(Context& context, std::optional<int64_t> color, int64_t key = 0);

}  // namespace ringops
