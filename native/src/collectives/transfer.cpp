#include "collectives/transfer.h"

#include "collectives/description.h"
#include "collectives/group_state.h"
#include "transport/wire.h"

namespace ringops::detail {
namespace {

// With the shape, it fits in a piece on any link.
constexpr size_t kLongestTypeName = 60 << 10;

}  // namespace

size_t MessageHeader::bytes() const {
  if (!description.empty()) return unpack_description(description).byte_count();
  const uint8_t bits = call.dtype[2];
  if (call.dtype[0] != 0 || bits == 0 || bits % 8 != 0 || call.count >> 56) Reader::garbled();
  return call.count * (bits / 8);
}

Received MessageHeader::describe() const {
  Received result;
  if (!description.empty()) {
    result = unpack_description(description);
  } else {
    const std::optional<Shape> shape = shape_of(call.shape);
    if (!shape) Reader::garbled();
    result.dtype = ringops::describe(call.dtype);
    result.item_size = uint8_t(call.dtype[2]) / 8;
    result.shape.assign(shape->begin(), shape->end());
    result.kind = call.op;
  }
  if (count_of(result.shape) != call.count) Reader::garbled();
  return result;
}

std::optional<Fault> Receive::accept(int rank, int source, const MessageHeader& header) {
  const Call& theirs = header.call;
  peer = source;
  if (mode == Mode::into) {
    place = flat->span();
    const bool fits =
        theirs.dtype == call.dtype && theirs.count == call.count && header.bytes() == place.bytes &&
        (theirs.shape == call.shape || shapes_match(Shape(header.describe().shape), shape));
    if (!fits) return explain_pair(rank, call, source, theirs);
  }
  if (!describes) return std::nullopt;
  Received& received = transfer.received = header.describe();
  received.source = source;
  received.tag = theirs.detail;
  if (mode == Mode::allocate) place = allocate(received);
  return std::nullopt;
}

void Transfer::add_send(const Context& context, const View& x, int dst, int tag,
                        const char* type_name, int kind, const View* out) {
  require_rank(context, "dst", dst);
  send.emplace(*this, x, out && may_overlap(x, *out));
  send->peer = dst;
  Call& call = send->header.call = describe_call(Collective::send, x, type_name, tag);
  call.op = kind;
  if (type_name || x.dtype.lanes != 1 || call.shape[0] == kDigestedShape || call.op != kind) {
    Received description = description_of(x, type_name, kind);
    description.dtype.resize(std::min(description.dtype.size(), kLongestTypeName));
    send->header.description = pack_description(description);
  }
}

void Transfer::add_receive(const Context& context, const View* out, std::optional<int> src,
                           std::optional<int> tag, const char* type_name) {
  if (src) require_rank(context, "src", *src);
  receive.emplace(*this);
  if (src) receive->peer = *src;
  if (tag) receive->tag = *tag;
  if (!out) return;
  require_output(*out, out->shape, out->dtype);
  receive->mode = Receive::Mode::into;
  receive->call = describe_call(Collective::send, *out, type_name);
  receive->shape = out->shape;
  receive->flat.emplace(*out);
}

bool Transfer::wait(GroupState& group, Deadline end) { return group.messenger.wait(*this, end); }
void Transfer::poll(GroupState& group) { group.messenger.poll(); }
void Transfer::hurry(GroupState& group) { group.messenger.hurry(*this); }

void Transfer::add_awaiters(GroupState& group, int count) {
  group.messenger.add_awaiters(*this, count);
}

void Transfer::raise(GroupState& group) const {
  if (!fault) return Operation::raise(group);
  const GroupUse use(group, std::nothrow);
  throw_fault(use ? report_message_fault(*group.network, *fault) : *fault);
}

}  // namespace ringops::detail
