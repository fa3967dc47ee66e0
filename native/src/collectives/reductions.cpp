// The entry points of the collectives that reduce.
#include "collectives/algorithms.h"
#include "collectives/arguments.h"
#include "collectives/calls.h"
#include "ringops/collectives.h"

namespace ringops {
namespace {

Call describe_reduction(Collective collective, const View& x, const char* type_name,
                        const Reducer& reducer, int root, Algorithm algorithm) {
  Call call = describe_call(collective, x, type_name, root, algorithm);
  call.op = uint8_t(reducer.op());
  return call;
}

auto plan_allreduce(Context& context, const DLTensor& tensor, const Reducer& reducer,
                    Algorithm algorithm, const char* type_name) {
  const View x = view_of(tensor, "x", type_name);
  const Combiner combiner(x, type_name, reducer, context.size());
  require_output(x, x.shape, x.dtype);
  const Call call = describe_reduction(Collective::allreduce, x, type_name, reducer, 0, algorithm);
  return Plan{x.bytes(), [=](GroupState& group) {
                Exchange exchange(group, call);
                const Flat flat(x);
                if (group.size == 1) return reduce_alone(flat.span(), flat.span(), combiner);
                reduce_everywhere(exchange, flat.span(), flat.span(), combiner, algorithm);
                exchange.finish();
              }};
}

/// For allreduce and scan, whose result on each rank has the shape of `x`.
auto plan_into(Context& context, Collective collective, const DLTensor& tensor,
               const DLTensor& result, const Reducer& reducer, Algorithm algorithm,
               const char* type_name) {
  const View x = view_of(tensor, "x", type_name), out = view_of(result, "out", type_name);
  const bool scans = collective == Collective::scan;
  if (scans && reducer.op() == ReduceOp::mean) reject("a scan has no mean");
  const Combiner combiner(x, type_name, reducer, context.size());
  require_result(out, x.shape, x);
  const Call call = describe_reduction(collective, x, type_name, reducer, 0, algorithm);
  return Plan{x.bytes(), [=](GroupState& group) {
                Exchange exchange(group, call);
                const Flat flat(out);
                std::optional<Source> apart;
                if (!same_elements(x, out)) apart.emplace(x, may_overlap(x, out));
                const Span data = apart ? apart->span() : flat.span();
                if (group.size == 1) return reduce_alone(data, flat.span(), combiner);
                scans ? reduce_prefixes(exchange, data, flat.span(), combiner)
                      : reduce_everywhere(exchange, data, flat.span(), combiner, algorithm);
                exchange.finish();
              }};
}

auto plan_reduce_scatter(Context& context, const DLTensor& tensor, const DLTensor& result,
                         const Reducer& reducer, Algorithm algorithm, const char* type_name) {
  const View x = view_of(tensor, "x", type_name), out = view_of(result, "out", type_name);
  const Combiner combiner(x, type_name, reducer, context.size());
  const Shape row = row_shape(x);
  if (x.shape[0] % context.size() != 0) {
    reject("x has shape ", describe(x.shape), ", whose first axis does not divide among ",
           context.size(), " ranks");
  }
  require_result(out, stacked(x.shape[0] / context.size(), row), x);
  const Call call =
      describe_reduction(Collective::reduce_scatter, x, type_name, reducer, 0, algorithm);
  return Plan{x.bytes(), [=](GroupState& group) {
                Exchange exchange(group, call);
                const Source source(x, may_overlap(x, out) && !is_share(out, x, group.rank));
                if (group.size == 1) return reduce_alone(source.span(), Flat(out).span(), combiner);
                reduce_shares(exchange, source.span(), Flat(out).span(), combiner, algorithm);
                exchange.finish();
              }};
}

auto plan_reduce(Context& context, const DLTensor& tensor, const DLTensor* result, int root,
                 const Reducer& reducer, Algorithm algorithm, const char* type_name) {
  const View x = view_of(tensor, "x", type_name);
  const Combiner combiner(x, type_name, reducer, context.size());
  const std::optional<View> out = at_root(context, root, result, "out", type_name);
  if (out) require_result(*out, x.shape, x);
  const Call call = describe_reduction(Collective::reduce, x, type_name, reducer, root, algorithm);
  return Plan{x.bytes(), [=](GroupState& group) {
                Exchange exchange(group, call);
                const Source source(x, out && may_overlap(x, *out) && !same_elements(x, *out));
                const Flat flat(out.value_or(x));
                if (group.size == 1) return reduce_alone(source.span(), flat.span(), combiner);
                reduce_at(exchange, source.span(), out ? flat.span() : Span{}, root, combiner,
                          algorithm);
                exchange.finish();
              }};
}

}  // namespace

void allreduce(Context& context, DLTensor& x, const Reducer& reducer, Algorithm algorithm,
               const char* type_name) {
  run_call(plan_allreduce, context, x, reducer, algorithm, type_name);
}

Request iallreduce(Context& context, DLTensor& x, const Reducer& reducer, Algorithm algorithm,
                   const char* type_name) {
  return start_call(plan_allreduce, context, x, reducer, algorithm, type_name);
}

void allreduce_into(Context& context, const DLTensor& x, DLTensor& out, const Reducer& reducer,
                    Algorithm algorithm, const char* type_name) {
  run_call(plan_into, context, Collective::allreduce, x, out, reducer, algorithm, type_name);
}

Request iallreduce_into(Context& context, const DLTensor& x, DLTensor& out, const Reducer& reducer,
                        Algorithm algorithm, const char* type_name) {
  return start_call(plan_into, context, Collective::allreduce, x, out, reducer, algorithm,
                    type_name);
}

void scan(Context& context, const DLTensor& x, DLTensor& out, const Reducer& reducer,
          Algorithm algorithm, const char* type_name) {
  run_call(plan_into, context, Collective::scan, x, out, reducer, algorithm, type_name);
}

Request iscan(Context& context, const DLTensor& x, DLTensor& out, const Reducer& reducer,
              Algorithm algorithm, const char* type_name) {
  return start_call(plan_into, context, Collective::scan, x, out, reducer, algorithm, type_name);
}

void reduce_scatter(Context& context, const DLTensor& x, DLTensor& out, const Reducer& reducer,
                    Algorithm algorithm, const char* type_name) {
  run_call(plan_reduce_scatter, context, x, out, reducer, algorithm, type_name);
}

Request ireduce_scatter(Context& context, const DLTensor& x, DLTensor& out, const Reducer& reducer,
                        Algorithm algorithm, const char* type_name) {
  return start_call(plan_reduce_scatter, context, x, out, reducer, algorithm, type_name);
}

void reduce_to_root(Context& context, const DLTensor& x, DLTensor* out, int root,
                    const Reducer& reducer, Algorithm algorithm, const char* type_name) {
  run_call(plan_reduce, context, x, out, root, reducer, algorithm, type_name);
}

Request ireduce_to_root(Context& context, const DLTensor& x, DLTensor* out, int root,
                        const Reducer& reducer, Algorithm algorithm, const char* type_name) {
  return start_call(plan_reduce, context, x, out, root, reducer, algorithm, type_name);
}

}  // namespace ringops
