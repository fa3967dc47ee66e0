// The collectives whose shapes every rank knows: each checks its arguments and runs its algorithm.
#include "ringops/collectives.h"

#include <deque>

#include "collectives/algorithms.h"
#include "collectives/arguments.h"
#include "ringops/rings.h"

namespace ringops {
namespace {

using detail::abandon_on_error;

Call describe_reduction(Collective collective, const View& x, const Reducer& reducer, int root,
                        Algorithm algorithm) {
  Call call = describe_call(collective, x, nullptr, root, algorithm);
  call.op = uint8_t(reducer.op());
  return call;
}

/// The root's tensor. Other ranks' are ignored.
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

void gather_shares(Exchange& exchange, const Span& mine, const Span& all, Algorithm algorithm) {
  if (exchange.size() == 1) return copy(all, mine);
  const auto block = [&](int rank) { return all.part(rank * mine.bytes, mine.bytes); };
  gather_blocks(exchange, mine, block, mine.bytes, algorithm);
  exchange.finish();
}

void trade(Exchange& exchange, Blocks outgoing, Blocks incoming, std::optional<int> root) {
  if (exchange.size() == 1) return copy(incoming(0), outgoing(0));
  trade_blocks(exchange, outgoing, incoming, root);
  exchange.finish();
}

DLTensor dense_tensor(const void* data, DLDataType dtype, int64_t* shape, int ndim) {
  return {const_cast<void*>(data), {kDLCPU, 0}, ndim, dtype, shape, nullptr, 0};
}

Context& present(Context* context) {
  if (!context) reject("the context is null");
  return *context;
}

}  // namespace

void barrier(Context& context, Algorithm algorithm) {
  abandon_on_error(context, [&] {
    Call call;
    call.algorithm = uint8_t(algorithm);
    Exchange exchange(context, call);
    if (context.size() == 1) return;
    if (algorithm == Algorithm::ring) return gather_shares(exchange, {}, {}, algorithm);
    synchronise(exchange);
    exchange.finish();
  });
}

void allreduce(Context& context, DLTensor& tensor, const Reducer& reducer, Algorithm algorithm) {
  abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", nullptr);
    const Combiner combiner(x.dtype, reducer, context.size());
    require_output(x, x.shape, x.dtype);
    Exchange exchange(context, describe_reduction(Collective::allreduce, x, reducer, 0, algorithm));
    if (context.size() == 1) return;
    reduce_everywhere(exchange, Flat(x).span(), combiner, algorithm);
    exchange.finish();
  });
}

void reduce_scatter(Context& context, const DLTensor& tensor, DLTensor& result,
                    const Reducer& reducer, Algorithm algorithm) {
  abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", nullptr), out = view_of(result, "out", nullptr);
    const Combiner combiner(x.dtype, reducer, context.size());
    const Shape row = row_shape(x);
    if (x.shape[0] % context.size() != 0) {
      reject("x has shape ", describe(x.shape), ", whose first axis does not divide among ",
             context.size(), " ranks");
    }
    require_result(out, stacked(x.shape[0] / context.size(), row), x);
    const Source source(x, may_overlap(x, out) && !is_share(out, x, context.rank()));
    Exchange exchange(context,
                      describe_reduction(Collective::reduce_scatter, x, reducer, 0, algorithm));
    if (context.size() == 1) return copy(Flat(out).span(), source.span());
    reduce_shares(exchange, source.span(), Flat(out).span(), combiner, algorithm);
    exchange.finish();
  });
}

void reduce_to_root(Context& context, const DLTensor& tensor, DLTensor* result, int root,
                    const Reducer& reducer, Algorithm algorithm) {
  abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", nullptr);
    const Combiner combiner(x.dtype, reducer, context.size());
    const std::optional<View> out = at_root(context, root, result, "out", nullptr);
    if (out) require_result(*out, x.shape, x);
    const Source source(x, out && may_overlap(x, *out) && !same_elements(x, *out));
    const Flat flat(out.value_or(x));
    Exchange exchange(context, describe_reduction(Collective::reduce, x, reducer, root, algorithm));
    if (context.size() == 1) return copy(flat.span(), source.span());
    reduce_at(exchange, source.span(), out ? flat.span() : Span{}, root, combiner, algorithm);
    exchange.finish();
  });
}

void allgather(Context& context, const DLTensor& tensor, DLTensor& result, Algorithm algorithm,
               const char* type_name) {
  abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", type_name), out = view_of(result, "out", type_name);
    require_result(out, stacked(context.size(), x.shape), x);
    const Source source(x, may_overlap(x, out) && !is_share(x, out, context.rank()));
    Exchange exchange(context, describe_call(Collective::allgather, x, type_name, 1, algorithm));
    gather_shares(exchange, source.span(), Flat(out).span(), algorithm);
  });
}

void allgather_many(Context& context, const std::vector<DLTensor>& inputs, DLTensor& result,
                    Algorithm algorithm, const char* type_name) {
  abandon_on_error(context, [&] {
    if (inputs.empty()) reject("allgather needs at least one input");
    const View first = view_of(inputs[0], "the first input", type_name);
    const View out = view_of(result, "out", type_name);
    const int count = inputs.size();
    std::deque<Source> sources;
    for (int k = 0; k < count; ++k) {
      const View input = view_of(inputs[k], "a later one", type_name);
      require_same_dtype(first, input);
      if (!(input.shape == first.shape) || input.item != first.item) {
        reject("input 0 has shape ", describe(first.shape), " but input ", k, " has shape ",
               describe(input.shape));
      }
      const int64_t place = int64_t(context.rank()) * count + k;
      sources.emplace_back(input, may_overlap(input, out) && !is_share(input, out, place));
    }
    require_result(out, stacked(context.size(), stacked(count, first.shape)), first);

    Exchange exchange(context,
                      describe_call(Collective::allgather, first, type_name, count, algorithm));
    const Flat all(out);
    const Span mine = all.span().share(context.rank(), context.size());
    for (int k = 0; k < count; ++k) copy(mine.share(k, count), sources[k].span());
    gather_shares(exchange, mine, all.span(), algorithm);
  });
}

void broadcast(Context& context, DLTensor& tensor, int root, Algorithm algorithm,
               const char* type_name) {
  abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", type_name);
    require_rank(context, "root", root);
    if (context.rank() != root) require_output(x, x.shape, x.dtype);
    Exchange exchange(context, describe_call(Collective::broadcast, x, type_name, root, algorithm));
    if (context.size() == 1) return;
    broadcast_span(exchange, Flat(x).span(), root, algorithm);
    exchange.finish();
  });
}

void gather(Context& context, const DLTensor& tensor, DLTensor* result, int root,
            const char* type_name) {
  abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", type_name);
    const std::optional<View> out = at_root(context, root, result, "out", type_name);
    if (out) require_result(*out, stacked(context.size(), x.shape), x);
    const Source source(x, out && may_overlap(x, *out) && !is_share(x, *out, root));
    const Flat all(out.value_or(x));
    Exchange exchange(context, describe_call(Collective::gather, x, type_name, root));
    trade(
        exchange, [&](int rank) { return rank == root ? source.span() : Span{}; },
        [&](int rank) { return out ? all.span().share(rank, context.size()) : Span{}; }, root);
  });
}

void scatter(Context& context, const DLTensor* tensor, DLTensor& result, int root,
             const char* type_name) {
  abandon_on_error(context, [&] {
    const std::optional<View> x = at_root(context, root, tensor, "x", type_name);
    const View out = view_of(result, "out", type_name);
    if (x) require_row_for_each_rank(context, *x);
    require_result(out, x ? row_shape(*x) : out.shape, x.value_or(out));
    const Source source(x.value_or(out), x && may_overlap(*x, out) && !is_share(out, *x, root));
    const Flat mine(out);
    Exchange exchange(context, describe_call(Collective::scatter, out, type_name, root));
    trade(
        exchange, [&](int rank) { return x ? source.span().share(rank, context.size()) : Span{}; },
        [&](int rank) { return rank == root ? mine.span() : Span{}; }, root);
  });
}

void alltoall(Context& context, const DLTensor& tensor, DLTensor& result, const char* type_name) {
  abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", type_name), out = view_of(result, "out", type_name);
    require_row_for_each_rank(context, x);
    require_result(out, x.shape, x);
    // In a small group, every chunk is sent before the one that replaces it arrives.
    const bool in_place = same_elements(x, out) && context.size() <= kDirectRanks;
    const Source source(x, may_overlap(x, out) && !in_place);
    const Flat all(out);
    Exchange exchange(context, describe_call(Collective::alltoall, x, type_name));
    trade(
        exchange, [&](int rank) { return source.span().share(rank, context.size()); },
        [&](int rank) { return all.span().share(rank, context.size()); }, std::nullopt);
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
                            const Reducer& reducer) {
  int64_t shape = count;
  DLTensor tensor = dense_tensor(data, dtype, &shape, 1);
  allreduce(present(context), tensor, reducer, Algorithm::ring);
}

}  // namespace ringops
