// The entry points of the collectives that make room for their own results.
#include <algorithm>
#include <numeric>

#include "collectives/algorithms.h"
#include "collectives/description.h"
#include "collectives/ragged.h"
#include "transport/wire.h"

namespace ringops {
namespace {

// No rank knows beforehand how much such a call moves.
constexpr int64_t kUnknownBytes = detail::kUrgentBytes;

/// Room for a block from each rank, with rows like those of `like`.
class Joined {
 public:
  Joined(Received like, std::vector<int64_t> lengths) : result(std::move(like)) {
    int64_t& rows = result.shape[0];
    rows = 1;
    const size_t row_bytes = result.byte_count();
    rows = 0;
    for (int64_t length : lengths) {
      starts_.push_back(rows * row_bytes);
      if (__builtin_add_overflow(rows, length, &rows)) Reader::garbled();
    }
    all_ = allocate(result);
    starts_.push_back(all_.bytes);
    result.lengths = std::move(lengths);
  }

  Span block(int rank) const { return all_.part(starts_[rank], starts_[rank + 1] - starts_[rank]); }

  size_t longest() const {
    return block(std::max_element(result.lengths.begin(), result.lengths.end()) -
                 result.lengths.begin())
        .bytes;
  }

  Received result;

 private:
  std::vector<size_t> starts_;
  Span all_;
};

/// The root's description, on every rank.
Received learn(GroupState& group, Collective collective, const Received& roots, int root) {
  const std::string own = group.rank == root ? pack_description(roots) : "";
  return unpack_description(announce(group, collective, own, root));
}

/// For the stage that follows `learn`.
Call describe_learnt(Collective collective, const Received& array, int root) {
  return {0, count_of(array.shape),       label_named(array.dtype), root, collective, 0, 0,
          0, label_of(Shape(array.shape))};
}

auto plan_allgatherv(Context&, const DLTensor& tensor, Algorithm algorithm, const char* type_name) {
  const View x = view_of(tensor, "x", type_name);
  Call call = describe_rows(Collective::allgatherv, x, type_name);
  call.algorithm = uint8_t(algorithm);
  return Plan{kUnknownBytes, [=, like = description_of(x, type_name)](GroupState& group) {
                Joined all(like, gather_lengths(group, call, x.shape[0]));
                Exchange exchange(group, describe_blocks(call));
                const auto block = [&](int rank) { return all.block(rank); };
                group.size == 1
                    ? copy(block(0), Flat(x).span())
                    : gather_blocks(exchange, Flat(x).span(), block, all.longest(), algorithm);
                exchange.finish();
                return std::move(all.result);
              }};
}

auto plan_alltoallv(Context& context, const std::vector<DLTensor>& tensors, const char* type_name) {
  const std::vector<View> blocks = views_of(context, tensors, "blocks", "a block", type_name);
  const std::vector<int64_t> sent = lengths_of(blocks);
  const Call call = describe_rows(Collective::alltoallv, blocks[0], type_name);
  return Plan{kUnknownBytes, [=, like = description_of(blocks[0], type_name)](GroupState& group) {
                Joined all(like, trade_lengths(group, call, sent));
                Exchange exchange(group, describe_blocks(call));
                const std::vector<Flat> flats(blocks.begin(), blocks.end());
                trade_and_finish(
                    exchange, [&](int rank) { return flats[rank].span(); },
                    [&](int rank) { return all.block(rank); });
                return std::move(all.result);
              }};
}

auto plan_gatherv(Context& context, const DLTensor& tensor, int root, const char* type_name) {
  const View x = view_of(tensor, "x", type_name);
  require_rank(context, "root", root);
  const Call call = describe_rows(Collective::gatherv, x, type_name, root);
  return Plan{kUnknownBytes, [=, like = description_of(x, type_name)](GroupState& group) {
                std::vector<int64_t> lengths = gather_lengths(group, call, x.shape[0]);
                std::optional<Joined> all;
                if (group.rank == root) all.emplace(like, std::move(lengths));
                Exchange exchange(group, describe_blocks(call));
                const Flat mine(x);
                trade_and_finish(
                    exchange, [&](int rank) { return rank == root ? mine.span() : Span{}; },
                    [&](int rank) { return all ? all->block(rank) : Span{}; }, root);
                return all ? std::move(all->result) : Received{};
              }};
}

auto plan_scatterv(Context& context, const std::vector<DLTensor>& tensors, int root,
                   const char* type_name, int kind) {
  require_rank(context, "root", root);
  std::vector<View> blocks;
  Received roots;
  if (context.rank() == root) {
    blocks = views_of(context, tensors, "blocks", "a block", type_name);
    roots = description_of(blocks[0], type_name, kind);
    roots.lengths = lengths_of(blocks);
  }
  return Plan{kUnknownBytes, [=](GroupState& group) {
                Received result = learn(group, Collective::scatterv, roots, root);
                if (result.shape.empty() || int(result.lengths.size()) != group.size)
                  Reader::garbled();
                Exchange exchange(
                    group, describe_blocks(describe_learnt(Collective::scatterv, result, root)));
                result.shape[0] = std::exchange(result.lengths, {})[group.rank];
                const Span mine = allocate(result);
                const std::vector<Flat> flats(blocks.begin(), blocks.end());
                trade_and_finish(
                    exchange, [&](int rank) { return flats.empty() ? Span{} : flats[rank].span(); },
                    [&](int rank) { return rank == root ? mine : Span{}; }, root);
                return result;
              }};
}

auto plan_scatter(Context& context, const DLTensor* tensor, const DLTensor* result, int root,
                  const char* type_name, int kind) {
  const std::optional<View> x = at_root(context, root, tensor, "x", type_name);
  Received row, own;
  if (x) {
    require_row_for_each_rank(context, *x);
    row = description_of(*x, type_name, kind);
    row.shape.erase(row.shape.begin());
  }
  std::optional<View> out;
  if (result) {
    out = view_of(*result, "out", type_name);
    require_result(*out, x ? row_shape(*x) : out->shape, x.value_or(*out));
    own = description_of(*out, type_name);
  }
  return Plan{
      kUnknownBytes, [=](GroupState& group) {
        Received learnt = learn(group, Collective::scatter, row, root);
        Exchange exchange(group, describe_learnt(Collective::scatter, out ? own : learnt, root));
        std::optional<Source> source;
        if (x) source.emplace(*x, out && may_overlap(*x, *out) && !is_share(*out, *x, root));
        std::optional<Flat> flat;
        const Span mine = out ? flat.emplace(*out).span() : allocate(learnt);
        trade_and_finish(
            exchange, [&](int rank) { return x ? source->span().share(rank, group.size) : Span{}; },
            [&](int rank) { return rank == root ? mine : Span{}; }, root);
        return learnt;
      }};
}

auto plan_broadcast(Context& context, const DLTensor* tensor, int root, const char* type_name,
                    int kind) {
  const std::optional<View> x = at_root(context, root, tensor, "x", type_name);
  const Received roots = x ? description_of(*x, type_name, kind) : Received{};
  return Plan{kUnknownBytes, [=](GroupState& group) {
                Received result = learn(group, Collective::broadcast, roots, root);
                Exchange exchange(group, describe_learnt(Collective::broadcast, result, root));
                const Span data = allocate(result);
                if (x) copy(data, Flat(*x).span());
                if (group.size > 1) broadcast_span(exchange, data, root, Algorithm::automatic);
                exchange.finish();
                return result;
              }};
}

}  // namespace

Received allgatherv_alloc(Context& context, const DLTensor& x, Algorithm algorithm,
                          const char* type_name) {
  return run_call(plan_allgatherv, context, x, algorithm, type_name);
}

Request iallgatherv_alloc(Context& context, const DLTensor& x, Algorithm algorithm,
                          const char* type_name) {
  return start_call(plan_allgatherv, context, x, algorithm, type_name);
}

Received alltoallv_alloc(Context& context, const std::vector<DLTensor>& blocks,
                         const char* type_name) {
  return run_call(plan_alltoallv, context, blocks, type_name);
}

Request ialltoallv_alloc(Context& context, const std::vector<DLTensor>& blocks,
                         const char* type_name) {
  return start_call(plan_alltoallv, context, blocks, type_name);
}

Received gatherv_alloc(Context& context, const DLTensor& x, int root, const char* type_name) {
  return run_call(plan_gatherv, context, x, root, type_name);
}

Request igatherv_alloc(Context& context, const DLTensor& x, int root, const char* type_name) {
  return start_call(plan_gatherv, context, x, root, type_name);
}

Received scatterv_alloc(Context& context, const std::vector<DLTensor>& blocks, int root,
                        const char* type_name, int kind) {
  return run_call(plan_scatterv, context, blocks, root, type_name, kind);
}

Request iscatterv_alloc(Context& context, const std::vector<DLTensor>& blocks, int root,
                        const char* type_name, int kind) {
  return start_call(plan_scatterv, context, blocks, root, type_name, kind);
}

Received scatter_alloc(Context& context, const DLTensor* x, DLTensor* out, int root,
                       const char* type_name, int kind) {
  return run_call(plan_scatter, context, x, out, root, type_name, kind);
}

Request iscatter_alloc(Context& context, const DLTensor* x, DLTensor* out, int root,
                       const char* type_name, int kind) {
  return start_call(plan_scatter, context, x, out, root, type_name, kind);
}

Received broadcast_alloc(Context& context, const DLTensor* x, int root, const char* type_name,
                         int kind) {
  return run_call(plan_broadcast, context, x, root, type_name, kind);
}

Request ibroadcast_alloc(Context& context, const DLTensor* x, int root, const char* type_name,
                         int kind) {
  return start_call(plan_broadcast, context, x, root, type_name, kind);
}

}  // namespace ringops
