// The entry points of the collectives that move data whose shapes every rank knows.
#include "ringops/collectives.h"

#include <deque>

#include "collectives/algorithms.h"
#include "collectives/arguments.h"
#include "collectives/calls.h"
#include "ringops/rings.h"

namespace ringops {
namespace {

void gather_shares(Exchange& exchange, const Span& mine, const Span& all, Algorithm algorithm) {
  if (exchange.size() == 1) return copy(all, mine);
  const auto block = [&](int rank) { return all.part(rank * mine.bytes, mine.bytes); };
  gather_blocks(exchange, mine, block, mine.bytes, algorithm);
  exchange.finish();
}

auto plan_barrier(Context&, Algorithm algorithm) {
  return Plan{0, [=](GroupState& group) {
                Call call;
                call.algorithm = uint8_t(algorithm);
                Exchange exchange(group, call);
                if (group.size == 1) return;
                if (algorithm == Algorithm::ring) return gather_shares(exchange, {}, {}, algorithm);
                synchronise(exchange);
                exchange.finish();
              }};
}

auto plan_allgather(Context& context, const DLTensor& tensor, const DLTensor& result,
                    Algorithm algorithm, const char* type_name) {
  const View x = view_of(tensor, "x", type_name), out = view_of(result, "out", type_name);
  require_result(out, stacked(context.size(), x.shape), x);
  const Call call = describe_call(Collective::allgather, x, type_name, 1, algorithm);
  return Plan{out.bytes(), [=](GroupState& group) {
                Exchange exchange(group, call);
                const Source source(x, may_overlap(x, out) && !is_share(x, out, group.rank));
                gather_shares(exchange, source.span(), Flat(out).span(), algorithm);
              }};
}

auto plan_allgather_many(Context& context, const std::vector<DLTensor>& tensors,
                         const DLTensor& result, Algorithm algorithm, const char* type_name) {
  if (tensors.empty()) reject("allgather needs at least one input");
  const View first = view_of(tensors[0], "the first input", type_name);
  const View out = view_of(result, "out", type_name);
  const int count = tensors.size();
  std::vector<View> inputs;
  for (int k = 0; k < count; ++k) {
    const View& input = inputs.emplace_back(view_of(tensors[k], "a later one", type_name));
    require_same_dtype(first, input);
    if (!(input.shape == first.shape) || input.item != first.item) {
      reject("input 0 has shape ", describe(first.shape), " but input ", k, " has shape ",
             describe(input.shape));
    }
  }
  require_result(out, stacked(context.size(), stacked(count, first.shape)), first);
  const Call call = describe_call(Collective::allgather, first, type_name, count, algorithm);
  return Plan{out.bytes(), [=, inputs = std::move(inputs)](GroupState& group) {
                Exchange exchange(group, call);
                std::deque<Source> sources;
                int64_t place = int64_t(group.rank) * count;
                for (const View& input : inputs) {
                  sources.emplace_back(input,
                                       !is_share(input, out, place++) && may_overlap(input, out));
                }
                const Flat all(out);
                const Span mine = all.span().share(group.rank, group.size);
                for (int k = 0; k < count; ++k) copy(mine.share(k, count), sources[k].span());
                gather_shares(exchange, mine, all.span(), algorithm);
              }};
}

auto plan_broadcast(Context& context, const DLTensor& tensor, int root, Algorithm algorithm,
                    const char* type_name) {
  const View x = view_of(tensor, "x", type_name);
  require_rank(context, "root", root);
  if (context.rank() != root) require_output(x, x.shape, x.dtype);
  const Call call = describe_call(Collective::broadcast, x, type_name, root, algorithm);
  return Plan{x.bytes(), [=](GroupState& group) {
                Exchange exchange(group, call);
                if (group.size == 1) return;
                broadcast_span(exchange, Flat(x).span(), root, algorithm);
                exchange.finish();
              }};
}

auto plan_gather(Context& context, const DLTensor& tensor, const DLTensor* result, int root,
                 const char* type_name) {
  const View x = view_of(tensor, "x", type_name);
  const std::optional<View> out = at_root(context, root, result, "out", type_name);
  if (out) require_result(*out, stacked(context.size(), x.shape), x);
  const Call call = describe_call(Collective::gather, x, type_name, root);
  return Plan{x.bytes(), [=](GroupState& group) {
                Exchange exchange(group, call);
                const Source source(x, out && may_overlap(x, *out) && !is_share(x, *out, root));
                const Flat all(out.value_or(x));
                trade_and_finish(
                    exchange, [&](int rank) { return rank == root ? source.span() : Span{}; },
                    [&](int rank) { return out ? all.span().share(rank, group.size) : Span{}; },
                    root);
              }};
}

auto plan_scatter(Context& context, const DLTensor* tensor, const DLTensor& result, int root,
                  const char* type_name) {
  const std::optional<View> x = at_root(context, root, tensor, "x", type_name);
  const View out = view_of(result, "out", type_name);
  if (x) require_row_for_each_rank(context, *x);
  require_result(out, x ? row_shape(*x) : out.shape, x.value_or(out));
  const Call call = describe_call(Collective::scatter, out, type_name, root);
  return Plan{
      out.bytes(), [=](GroupState& group) {
        Exchange exchange(group, call);
        const Source source(x.value_or(out), x && may_overlap(*x, out) && !is_share(out, *x, root));
        const Flat mine(out);
        trade_and_finish(
            exchange, [&](int rank) { return x ? source.span().share(rank, group.size) : Span{}; },
            [&](int rank) { return rank == root ? mine.span() : Span{}; }, root);
      }};
}

auto plan_alltoall(Context& context, const DLTensor& tensor, const DLTensor& result,
                   const char* type_name) {
  const View x = view_of(tensor, "x", type_name), out = view_of(result, "out", type_name);
  require_row_for_each_rank(context, x);
  require_result(out, x.shape, x);
  const Call call = describe_call(Collective::alltoall, x, type_name);
  return Plan{x.bytes(), [=](GroupState& group) {
                Exchange exchange(group, call);
                // In a small group, every chunk is sent before the one that replaces it arrives.
                const bool in_place = same_elements(x, out) && group.size <= kDirectRanks;
                const Source source(x, may_overlap(x, out) && !in_place);
                const Flat all(out);
                trade_and_finish(
                    exchange, [&](int rank) { return source.span().share(rank, group.size); },
                    [&](int rank) { return all.span().share(rank, group.size); });
              }};
}

DLTensor dense_tensor(const void* data, DLDataType dtype, int64_t* shape, int ndim) {
  return {const_cast<void*>(data), {kDLCPU, 0}, ndim, dtype, shape, nullptr, 0};
}

Context& present(Context* context) {
  if (!context) reject("the context is null");
  return *context;
}

}  // namespace

void barrier(Context& context, Algorithm algorithm) { run_call(plan_barrier, context, algorithm); }

Request ibarrier(Context& context, Algorithm algorithm) {
  return start_call(plan_barrier, context, algorithm);
}

void allgather(Context& context, const DLTensor& x, DLTensor& out, Algorithm algorithm,
               const char* type_name) {
  run_call(plan_allgather, context, x, out, algorithm, type_name);
}

Request iallgather(Context& context, const DLTensor& x, DLTensor& out, Algorithm algorithm,
                   const char* type_name) {
  return start_call(plan_allgather, context, x, out, algorithm, type_name);
}

void allgather_many(Context& context, const std::vector<DLTensor>& inputs, DLTensor& out,
                    Algorithm algorithm, const char* type_name) {
  run_call(plan_allgather_many, context, inputs, out, algorithm, type_name);
}

Request iallgather_many(Context& context, const std::vector<DLTensor>& inputs, DLTensor& out,
                        Algorithm algorithm, const char* type_name) {
  return start_call(plan_allgather_many, context, inputs, out, algorithm, type_name);
}

void broadcast(Context& context, DLTensor& x, int root, Algorithm algorithm,
               const char* type_name) {
  run_call(plan_broadcast, context, x, root, algorithm, type_name);
}

Request ibroadcast(Context& context, DLTensor& x, int root, Algorithm algorithm,
                   const char* type_name) {
  return start_call(plan_broadcast, context, x, root, algorithm, type_name);
}

void gather(Context& context, const DLTensor& x, DLTensor* out, int root, const char* type_name) {
  run_call(plan_gather, context, x, out, root, type_name);
}

Request igather(Context& context, const DLTensor& x, DLTensor* out, int root,
                const char* type_name) {
  return start_call(plan_gather, context, x, out, root, type_name);
}

void scatter(Context& context, const DLTensor* x, DLTensor& out, int root, const char* type_name) {
  run_call(plan_scatter, context, x, out, root, type_name);
}

Request iscatter(Context& context, const DLTensor* x, DLTensor& out, int root,
                 const char* type_name) {
  return start_call(plan_scatter, context, x, out, root, type_name);
}

void alltoall(Context& context, const DLTensor& x, DLTensor& out, const char* type_name) {
  run_call(plan_alltoall, context, x, out, type_name);
}

Request ialltoall(Context& context, const DLTensor& x, DLTensor& out, const char* type_name) {
  return start_call(plan_alltoall, context, x, out, type_name);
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
