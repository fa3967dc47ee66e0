// The collectives whose shapes one rank knows and another does not. Each is two calls, so that the
// caller can make room for the result in between.
#include <algorithm>
#include <deque>

#include "collectives/algorithms.h"
#include "collectives/arguments.h"
#include "transport/wire.h"

namespace ringops {
namespace {

using detail::abandon_on_error;

// Most descriptions fit in the first message, with their length.
constexpr size_t kFirstMessage = 256;
constexpr size_t kLongestDescription = 64 << 10;

/// Lets ranks check that their rows agree. `x` has at least one axis.
Call describe_rows(Collective collective, const View& x, const char* type_name) {
  Call call = describe_call(collective, x, type_name);
  call.preliminary = 1;
  call.count = 1;
  for (int64_t extent : row_shape(x)) call.count *= extent;
  call.shape = label_of(row_shape(x));
  return call;
}

std::vector<View> views_of(const Context& context, const std::vector<DLTensor>& tensors,
                           const char* what, const char* name, const char* type_name) {
  if (int(tensors.size()) != context.size()) {
    reject("got ", tensors.size(), " ", what, "; expected ", context.size(), ", one for each rank");
  }
  std::vector<View> views;
  views.reserve(tensors.size());
  for (const DLTensor& tensor : tensors) {
    require_same_dtype(views.emplace_back(view_of(tensor, name, type_name)), views[0]);
  }
  return views;
}

std::vector<Flat> flatten_outputs(const std::vector<View>& outputs, const View& like) {
  std::vector<Flat> flats;
  flats.reserve(outputs.size());
  for (const View& out : outputs) {
    require_result(out, out.shape, like);
    flats.emplace_back(out);
  }
  return flats;
}

bool overlaps_any(const View& x, const std::vector<View>& outputs) {
  return std::any_of(outputs.begin(), outputs.end(),
                     [&](const View& out) { return may_overlap(x, out); });
}

void require_own_count(const View& out, const View& x) {
  if (out.count != x.count || !shapes_match(out.shape, x.shape)) {
    reject("this rank's own output has shape ", describe(out.shape), "; expected ",
           describe(x.shape));
  }
}

Span span_of(int64_t& length) { return {reinterpret_cast<char*>(&length), sizeof length}; }

std::vector<int64_t> checked(std::vector<int64_t> lengths) {
  if (*std::min_element(lengths.begin(), lengths.end()) < 0) Reader::garbled();
  return lengths;
}

}  // namespace

std::string announce_scatter(Context& context, const std::string& description, int root) {
  return abandon_on_error(context, [&] {
    require_rank(context, "root", root);
    if (description.size() > kLongestDescription) reject("the description of x is too long");
    Exchange exchange(context, {0, 0, {}, root, Collective::scatter, 0, 0, 1});
    if (context.size() == 1) return description;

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
  });
}

std::vector<int64_t> allgatherv_lengths(Context& context, const DLTensor& tensor,
                                        const char* type_name) {
  return abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", type_name);
    Exchange exchange(context, describe_rows(Collective::allgatherv, x, type_name));
    std::vector<int64_t> lengths(context.size(), x.shape[0]);
    if (context.size() == 1) return lengths;
    const auto block = [&](int rank) { return span_of(lengths[rank]); };
    gather_blocks(exchange, block(context.rank()), block, sizeof(int64_t), Algorithm::automatic);
    exchange.finish();
    return checked(std::move(lengths));
  });
}

void allgatherv(Context& context, const DLTensor& tensor, const std::vector<DLTensor>& results,
                Algorithm algorithm, const char* type_name) {
  abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", type_name);
    const std::vector<View> outputs = views_of(context, results, "outputs", "an output", type_name);
    const std::vector<Flat> flats = flatten_outputs(outputs, x);
    require_own_count(outputs[context.rank()], x);
    const Source source(x, overlaps_any(x, outputs));
    std::string counts;
    int64_t longest = 0;
    for (const View& out : outputs) {
      counts += pack(label_of(out.shape));
      longest = std::max(longest, out.bytes());
    }
    Call call = describe_call(Collective::allgatherv, x, type_name, digest_of(counts), algorithm);
    call.count = 0;
    call.shape = {};
    Exchange exchange(context, call);
    if (context.size() == 1) return copy(flats[0].span(), source.span());
    const auto block = [&](int rank) { return flats[rank].span(); };
    gather_blocks(exchange, source.span(), block, longest, algorithm);
    exchange.finish();
  });
}

std::vector<int64_t> alltoallv_lengths(Context& context, const std::vector<DLTensor>& tensors,
                                       const char* type_name) {
  return abandon_on_error(context, [&] {
    const std::vector<View> blocks = views_of(context, tensors, "blocks", "a block", type_name);
    std::vector<int64_t> sent;
    for (const View& block : blocks) {
      if (!(row_shape(block) == row_shape(blocks[0]))) {
        reject("block 0 has shape ", describe(blocks[0].shape), " but block ", sent.size(),
               " has shape ", describe(block.shape), "; only the first axis may differ");
      }
      sent.push_back(block.shape[0]);
    }
    Exchange exchange(context, describe_rows(Collective::alltoallv, blocks[0], type_name));
    std::vector<int64_t> lengths = sent;
    if (context.size() == 1) return lengths;
    trade_blocks(
        exchange, [&](int rank) { return span_of(sent[rank]); },
        [&](int rank) { return span_of(lengths[rank]); });
    exchange.finish();
    return checked(std::move(lengths));
  });
}

void alltoallv(Context& context, const std::vector<DLTensor>& tensors,
               const std::vector<DLTensor>& results, const char* type_name) {
  abandon_on_error(context, [&] {
    const std::vector<View> blocks = views_of(context, tensors, "blocks", "a block", type_name);
    const std::vector<View> outputs = views_of(context, results, "outputs", "an output", type_name);
    const std::vector<Flat> flats = flatten_outputs(outputs, blocks[context.rank()]);
    require_own_count(outputs[context.rank()], blocks[context.rank()]);
    std::deque<Source> sources;
    for (const View& block : blocks) sources.emplace_back(block, overlaps_any(block, outputs));
    Call call = describe_call(Collective::alltoallv, blocks[0], type_name);
    call.count = 0;
    call.shape = {};
    Exchange exchange(context, call);
    if (context.size() == 1) return copy(flats[0].span(), sources[0].span());
    trade_blocks(
        exchange, [&](int rank) { return sources[rank].span(); },
        [&](int rank) { return flats[rank].span(); });
    exchange.finish();
  });
}

}  // namespace ringops
