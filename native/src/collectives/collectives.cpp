// Checks the arguments of each collective, makes its data dense, and runs its algorithm.
#include "ringops/collectives.h"

#include <optional>

#include "collectives/algorithms.h"
#include "collectives/call.h"
#include "core/copy.h"
#include "core/text.h"
#include "core/view.h"
#include "ringops/rings.h"

namespace ringops {
namespace {

using detail::Exchange;

/// Runs `body`, and if it throws for any reason, tells the other ranks not to wait.
template <typename Body>
void abandon_on_error(Context& context, Body body) {
  try {
    body();
  } catch (const std::exception& error) {
    context.abandon(error.what());
    throw;
  } catch (...) {
    context.abandon("an unknown exception");
    throw;
  }
}

Call describe_call(Collective collective, const View& x, size_t inputs, ReduceOp op,
                   Algorithm algorithm) {
  Call call;
  call.count = x.count;
  call.inputs = inputs;
  call.dtype = encode(x.dtype);
  call.collective = uint16_t(collective);
  call.op = uint16_t(op);
  call.algorithm = uint32_t(algorithm);
  return call;
}

/// Whether copying the inputs one by one to their places, from `own` on, could damage one of them.
bool in_the_way(const DLTensor* inputs, size_t count, const View& out, char* own) {
  for (size_t k = 0; k < count; ++k) {
    const View input(inputs[k], "x");
    const bool in_place = input.data == own + k * input.bytes() && input.contiguous();
    if (!in_place && may_overlap(input, out)) return true;
  }
  return false;
}

void gather(Context& context, const DLTensor* inputs, size_t count, bool listed, const View& out,
            Algorithm algorithm) {
  if (count == 0) reject("allgather needs at least one input");
  const View first(inputs[0], listed ? "the first input" : "x");
  for (size_t k = 1; k < count; ++k) {
    const View input(inputs[k], "a later one");
    require_same_dtype(first, input);
    if (!(input.shape == first.shape)) {
      reject("input 0 has shape ", describe(first.shape), " but input ", k, " has shape ",
             describe(input.shape));
    }
  }
  Shape shape;
  shape.push(context.size());
  if (listed) shape.push(count);
  for (int64_t extent : first.shape) shape.push(extent);
  require_output(out, shape, first.dtype);

  const size_t block_bytes = count * first.bytes();
  const size_t own = context.rank() * block_bytes;
  std::optional<Temporary> dense;
  if (!out.contiguous() || in_the_way(inputs, count, out, out.data + own)) dense.emplace(out);
  char* blocks = dense ? dense->view.data : out.data;

  Exchange exchange(context, describe_call(Collective::allgather, first, count, {}, algorithm));
  const bool ready = context.size() > 1 && count == 1 && first.contiguous();
  for (size_t k = 0; k < count && !ready; ++k) {
    const View input(inputs[k], "x");
    const View place(blocks + own + k * input.bytes(), input);
    if (place.data != input.data) copy_view(place, input);
  }
  const char* mine = ready ? first.data : blocks + own;
  if (context.size() > 1) gather_blocks(exchange, mine, blocks, block_bytes, algorithm);
  exchange.finish();
  if (dense) copy_view(out, dense->view);
}

void reduce(Context& context, const View& x, ReduceOp op, Algorithm algorithm,
            const detail::CustomFold* custom) {
  const Combiner combiner(x.dtype, op, context.size(), custom);
  require_output(x, x.shape, x.dtype);
  Exchange exchange(context, describe_call(Collective::allreduce, x, 1, op, algorithm));
  if (context.size() == 1) return exchange.finish();

  std::optional<Temporary> dense;
  if (!x.contiguous()) copy_view(dense.emplace(x).view, x);
  reduce_in_place(exchange, dense ? dense->view.data : x.data, x.count, combiner, algorithm);
  exchange.finish();
  if (dense) copy_view(x, dense->view);
}

DLTensor dense_tensor(const void* data, DLDataType dtype, int64_t* shape, int ndim) {
  return {const_cast<void*>(data), {kDLCPU, 0}, ndim, dtype, shape, nullptr, 0};
}

Context& present(Context* context) {
  if (!context) reject("the context is null");
  return *context;
}

}  // namespace

ReduceOp reduce_op_named(const std::string& name) {
  return enumerator_named<ReduceOp>("op", name, kOpNames);
}

Algorithm algorithm_named(const std::string& name) {
  return enumerator_named<Algorithm>("algorithm", name, kAlgorithmNames);
}

void allgather(Context& context, const DLTensor& x, DLTensor& out, Algorithm algorithm) {
  abandon_on_error(context, [&] { gather(context, &x, 1, false, {out, "out"}, algorithm); });
}

void allgather_many(Context& context, const std::vector<DLTensor>& inputs, DLTensor& out,
                    Algorithm algorithm) {
  abandon_on_error(context, [&] {
    gather(context, inputs.data(), inputs.size(), true, {out, "out"}, algorithm);
  });
}

void allreduce(Context& context, DLTensor& x, ReduceOp op, Algorithm algorithm) {
  abandon_on_error(context, [&] { reduce(context, {x, "x"}, op, algorithm, nullptr); });
}

void barrier(Context& context) {
  abandon_on_error(context, [&] {
    Call call;
    call.collective = uint16_t(Collective::barrier);
    Exchange exchange(context, call);
    if (context.size() > 1) gather_blocks(exchange, nullptr, nullptr, 0, Algorithm::automatic);
    exchange.finish();
  });
}

void detail::allgather_ring(Context* context, const std::vector<const void*>& inputs, void* output,
                            size_t count, DLDataType dtype) {
  int64_t shape[] = {present(context).size(), int64_t(inputs.size()), int64_t(count)};
  std::vector<DLTensor> tensors;
  for (const void* input : inputs) tensors.push_back(dense_tensor(input, dtype, shape + 2, 1));
  DLTensor out = dense_tensor(output, dtype, shape, 3);
  allgather_many(*context, tensors, out, Algorithm::ring);
}

void detail::allreduce_ring(Context* context, void* data, size_t count, DLDataType dtype,
                            ReduceOp op, const CustomFold& custom) {
  int64_t shape = count;
  abandon_on_error(present(context), [&] {
    reduce(*context, {dense_tensor(data, dtype, &shape, 1), "data"}, op, Algorithm::ring, &custom);
  });
}

}  // namespace ringops
