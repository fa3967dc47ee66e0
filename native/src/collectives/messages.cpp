// The entry points for messages.
#include "ringops/messages.h"

#include "collectives/group_state.h"

namespace ringops {
namespace {

using detail::GroupState;
using detail::Transfer;

/// `fill` checks the arguments, and adds the halves to a transfer.
template <typename Fill>
std::optional<Received> run(Context& context, Fill fill, bool block = true) {
  GroupState& group = GroupState::of(context);
  const detail::GroupUse use(group);
  Transfer transfer;
  detail::refuse_on_error(group, true, [&] { fill(transfer); });
  if (!group.messenger.run(transfer, block)) return std::nullopt;
  return std::move(transfer.received);
}

template <typename Fill>
Request start(Context& context, Fill fill) {
  GroupState& group = GroupState::of(context);
  const detail::GroupUse use(group);
  const auto transfer = std::make_shared<Transfer>();
  detail::refuse_on_error(group, true, [&] { fill(*transfer); });
  group.messenger.start(transfer);
  return {group.shared_from_this(), transfer};
}

auto sending(const Context& context, const DLTensor& x, int dst, int tag, const char* type_name,
             int kind) {
  return [=, &context, &x](Transfer& transfer) {
    transfer.add_send(context, view_of(x, "x", type_name), dst, tag, type_name, kind);
  };
}

auto receiving(const Context& context, const DLTensor* out, std::optional<int> src,
               std::optional<int> tag, const char* type_name) {
  return [=, &context](Transfer& transfer) {
    if (!out) return transfer.add_receive(context, nullptr, src, tag, nullptr);
    const View view = view_of(*out, "out", type_name);
    transfer.add_receive(context, &view, src, tag, type_name);
  };
}

auto exchanging(const Context& context, const DLTensor& x, const DLTensor* out, int dst,
                int send_tag, std::optional<int> src, std::optional<int> recv_tag,
                const char* type_name, int kind) {
  return [=, &context, &x](Transfer& transfer) {
    std::optional<View> view;
    if (out) view = view_of(*out, "out", type_name);
    const View* place = view ? &*view : nullptr;
    transfer.add_receive(context, place, src, recv_tag, type_name);
    transfer.add_send(context, view_of(x, "x", type_name), dst, send_tag, type_name, kind, place);
  };
}

}  // namespace

void send(Context& context, const DLTensor& x, int dst, int tag, const char* type_name, int kind) {
  run(context, sending(context, x, dst, tag, type_name, kind));
}

Request isend(Context& context, const DLTensor& x, int dst, int tag, const char* type_name,
              int kind) {
  return start(context, sending(context, x, dst, tag, type_name, kind));
}

void recv(Context& context, DLTensor& out, int src, int tag, const char* type_name) {
  run(context, [&](Transfer& transfer) {
    receiving(context, &out, src, tag, type_name)(transfer);
    transfer.receive->describes = false;
  });
}

Received recv_any(Context& context, DLTensor* out, std::optional<int> src, std::optional<int> tag,
                  const char* type_name) {
  return *run(context, receiving(context, out, src, tag, type_name));
}

Request irecv(Context& context, DLTensor* out, std::optional<int> src, std::optional<int> tag,
              const char* type_name) {
  return start(context, receiving(context, out, src, tag, type_name));
}

Received sendrecv(Context& context, const DLTensor& x, DLTensor* out, int dst, int send_tag,
                  std::optional<int> src, std::optional<int> recv_tag, const char* type_name,
                  int kind) {
  return *run(context, exchanging(context, x, out, dst, send_tag, src, recv_tag, type_name, kind));
}

Request isendrecv(Context& context, const DLTensor& x, DLTensor* out, int dst, int send_tag,
                  std::optional<int> src, std::optional<int> recv_tag, const char* type_name,
                  int kind) {
  return start(context, exchanging(context, x, out, dst, send_tag, src, recv_tag, type_name, kind));
}

std::optional<Received> probe(Context& context, std::optional<int> src, std::optional<int> tag,
                              bool block) {
  const auto fill = [&](Transfer& transfer) {
    transfer.add_receive(context, nullptr, src, tag, nullptr);
    transfer.receive->mode = detail::Receive::Mode::probe;
  };
  return run(context, fill, block);
}

}  // namespace ringops
