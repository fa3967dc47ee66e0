// The stages, and the entry points for a caller that makes room itself.
#include "collectives/ragged.h"

#include <algorithm>
#include <deque>

#include "collectives/algorithms.h"
#include "transport/wire.h"

namespace ringops {
namespace {

// Most descriptions fit in the first message, with their length.
constexpr size_t kFirstMessage = 256;

Span span_of(int64_t& length) { return {reinterpret_cast<char*>(&length), sizeof length}; }

std::vector<int64_t> checked(std::vector<int64_t> lengths) {
  if (*std::min_element(lengths.begin(), lengths.end()) < 0) Reader::garbled();
  return lengths;
}

std::vector<View> outputs_of(const Context& context, const std::vector<DLTensor>& tensors,
                             const View& own, const char* type_name) {
  std::vector<View> outputs = views_of(context, tensors, "outputs", "an output", type_name);
  for (const View& out : outputs) require_result(out, out.shape, own);
  const View& out = outputs[context.rank()];
  if (out.count != own.count || !shapes_match(out.shape, own.shape)) {
    reject("this rank's own output has shape ", describe(out.shape), "; expected ",
           describe(own.shape));
  }
  return outputs;
}

bool overlaps_any(const View& x, const std::vector<View>& outputs) {
  return std::any_of(outputs.begin(), outputs.end(),
                     [&](const View& out) { return may_overlap(x, out); });
}

auto plan_allgatherv(Context& context, const DLTensor& tensor, const std::vector<DLTensor>& results,
                     Algorithm algorithm, const char* type_name) {
  const View x = view_of(tensor, "x", type_name);
  std::vector<View> outputs = outputs_of(context, results, x, type_name);
  std::string shapes;
  int64_t longest = 0;
  for (const View& out : outputs) {
    shapes += pack(label_of(out.shape));
    longest = std::max(longest, out.bytes());
  }
  const Call call = describe_blocks(
      describe_call(Collective::allgatherv, x, type_name, digest_of(shapes), algorithm));
  return Plan{longest, [=, outputs = std::move(outputs)](GroupState& group) {
                Exchange exchange(group, call);
                const std::vector<Flat> flats(outputs.begin(), outputs.end());
                const Source source(x, overlaps_any(x, outputs));
                if (group.size == 1) return copy(flats[0].span(), source.span());
                const auto block = [&](int rank) { return flats[rank].span(); };
                gather_blocks(exchange, source.span(), block, longest, algorithm);
                exchange.finish();
              }};
}

auto plan_alltoallv(Context& context, const std::vector<DLTensor>& tensors,
                    const std::vector<DLTensor>& results, const char* type_name) {
  std::vector<View> blocks = views_of(context, tensors, "blocks", "a block", type_name);
  std::vector<View> outputs = outputs_of(context, results, blocks[context.rank()], type_name);
  const Call call = describe_blocks(describe_call(Collective::alltoallv, blocks[0], type_name));
  const int64_t bytes = blocks[0].bytes() * context.size();
  return Plan{bytes,
              [=, blocks = std::move(blocks), outputs = std::move(outputs)](GroupState& group) {
                Exchange exchange(group, call);
                const std::vector<Flat> flats(outputs.begin(), outputs.end());
                std::deque<Source> sources;
                for (const View& block : blocks)
                  sources.emplace_back(block, overlaps_any(block, outputs));
                trade_and_finish(
                    exchange, [&](int rank) { return sources[rank].span(); },
                    [&](int rank) { return flats[rank].span(); });
              }};
}

}  // namespace

Call describe_rows(Collective collective, const View& x, const char* type_name, int root) {
  Call call = describe_call(collective, x, type_name, root);
  call.preliminary = 1;
  call.count = 1;
  for (int64_t extent : row_shape(x)) call.count *= extent;
  call.shape = label_of(row_shape(x));
  return call;
}

Call describe_blocks(Call first) {
  first.preliminary = 0;
  first.count = 0;
  first.shape = {};
  return first;
}

std::vector<View> views_of(const Context& context, const std::vector<DLTensor>& tensors,
                           const char* what, const char* name, const char* type_name) {
  if (int(tensors.size()) != context.size()) {
    reject("got ", tensors.size(), " ", what, "; expected ", context.size(), ", one for each rank");
  }
  std::vector<View> views;
  views.reserve(tensors.size());
  for (const DLTensor& tensor : tensors) {
    const View& view = views.emplace_back(view_of(tensor, name, type_name));
    require_same_dtype(view, views[0]);
  }
  return views;
}

std::vector<int64_t> lengths_of(const std::vector<View>& blocks) {
  std::vector<int64_t> lengths;
  for (const View& block : blocks) {
    if (!(row_shape(block) == row_shape(blocks[0])) || block.item != blocks[0].item) {
      reject("block 0 has shape ", describe(blocks[0].shape), " but block ", lengths.size(),
             " has shape ", describe(block.shape), "; only the first axis may differ");
    }
    lengths.push_back(block.shape[0]);
  }
  return lengths;
}

std::vector<int64_t> gather_lengths(GroupState& group, const Call& call, int64_t own) {
  Exchange exchange(group, call);
  std::vector<int64_t> lengths(group.size, own);
  if (group.size == 1) return lengths;
  const auto block = [&](int rank) { return span_of(lengths[rank]); };
  gather_blocks(exchange, block(group.rank), block, sizeof(int64_t), Algorithm::automatic);
  exchange.finish();
  return checked(std::move(lengths));
}

std::vector<int64_t> trade_lengths(GroupState& group, const Call& call, std::vector<int64_t> sent) {
  Exchange exchange(group, call);
  std::vector<int64_t> lengths(group.size);
  trade_and_finish(
      exchange, [&](int rank) { return span_of(sent[rank]); },
      [&](int rank) { return span_of(lengths[rank]); });
  return checked(std::move(lengths));
}

std::string announce(GroupState& group, Collective collective, const std::string& description,
                     int root) {
  if (description.size() > kLongestDescription) reject("the description of x is too long");
  Exchange exchange(group, {0, 0, {}, root, collective, 0, 0, 1});
  if (group.size == 1) return description;

  std::string bytes = pack(description);
  bytes.resize(std::max(bytes.size(), kFirstMessage));
  broadcast_span(exchange, {bytes.data(), kFirstMessage}, root, Algorithm::automatic);
  const size_t length = Reader(bytes).get<uint32_t>();
  if (length > kLongestDescription) Reader::garbled();
  bytes.resize(sizeof(uint32_t) + length);
  if (bytes.size() > kFirstMessage) {
    broadcast_span(exchange, {bytes.data(), bytes.size()}, root, Algorithm::automatic);
  }
  exchange.finish();
  return Reader(bytes).get_string();
}

std::string announce_scatter(Context& context, const std::string& description, int root) {
  const auto plan = [&](Context&) {
    require_rank(context, "root", root);
    return Plan{0, [&](GroupState& group) {
                  return announce(group, Collective::scatter, description, root);
                }};
  };
  return run_call(plan, context);
}

std::vector<int64_t> allgatherv_lengths(Context& context, const DLTensor& tensor,
                                        const char* type_name) {
  const auto plan = [&](Context&) {
    const View x = view_of(tensor, "x", type_name);
    const Call call = describe_rows(Collective::allgatherv, x, type_name);
    return Plan{0, [=](GroupState& group) { return gather_lengths(group, call, x.shape[0]); }};
  };
  return run_call(plan, context);
}

std::vector<int64_t> alltoallv_lengths(Context& context, const std::vector<DLTensor>& tensors,
                                       const char* type_name) {
  const auto plan = [&](Context&) {
    const std::vector<View> blocks = views_of(context, tensors, "blocks", "a block", type_name);
    const std::vector<int64_t> sent = lengths_of(blocks);
    const Call call = describe_rows(Collective::alltoallv, blocks[0], type_name);
    return Plan{0, [=](GroupState& group) { return trade_lengths(group, call, sent); }};
  };
  return run_call(plan, context);
}

void allgatherv(Context& context, const DLTensor& x, const std::vector<DLTensor>& outputs,
                Algorithm algorithm, const char* type_name) {
  run_call(plan_allgatherv, context, x, outputs, algorithm, type_name);
}

Request iallgatherv(Context& context, const DLTensor& x, const std::vector<DLTensor>& outputs,
                    Algorithm algorithm, const char* type_name) {
  return start_call(plan_allgatherv, context, x, outputs, algorithm, type_name);
}

void alltoallv(Context& context, const std::vector<DLTensor>& blocks,
               const std::vector<DLTensor>& outputs, const char* type_name) {
  run_call(plan_alltoallv, context, blocks, outputs, type_name);
}

Request ialltoallv(Context& context, const std::vector<DLTensor>& blocks,
                   const std::vector<DLTensor>& outputs, const char* type_name) {
  return start_call(plan_alltoallv, context, blocks, outputs, type_name);
}

}  // namespace ringops
