// Messages from one rank to another. They share the links with the collectives, and a piece that is
// in the way of another message waits in the receiver's mailbox.
#include "collectives/algorithms.h"
#include "collectives/arguments.h"

namespace ringops {

void send(Context& context, const DLTensor& tensor, int dst, int tag, const char* type_name) {
  detail::abandon_on_error(context, [&] {
    const View x = view_of(tensor, "x", type_name);
    require_rank(context, "dst", dst);
    Call call = describe_call(Collective::send, x, type_name, tag);
    call.shape = {};
    const Flat flat(x);
    Exchange exchange(context, call);
    if (dst == context.rank()) {
      Mailbox::Piece whole{call, std::vector<char>(x.bytes())};
      flat.span().read(whole.data.data());
      return exchange.mailbox().put(dst, std::move(whole));
    }
    exchange.require_present(dst);
    exchange.mailbox().expect(x.bytes());
    in_pieces(0, x.bytes(), exchange.geometry().message_bytes,
              [&](size_t at, size_t bytes) { exchange.send(dst, flat.span().part(at, bytes)); });
    exchange.finish();
  });
}

void recv(Context& context, DLTensor& tensor, int src, int tag, const char* type_name) {
  detail::abandon_on_error(context, [&] {
    const View out = view_of(tensor, "out", type_name);
    require_rank(context, "src", src);
    require_output(out, out.shape, out.dtype);
    const Flat flat(out);
    Call call = describe_call(Collective::send, out, type_name, tag);
    call.shape = {};
    Exchange exchange(context, call);
    const bool own = src == context.rank();
    const size_t chunk = own ? out.bytes() : exchange.geometry().message_bytes;
    in_pieces(0, out.bytes(), chunk, [&](size_t at, size_t bytes) {
      const Span place = flat.span().part(at, bytes);
      if (const std::optional<Mailbox::Piece> piece = exchange.mailbox().take(src, tag)) {
        exchange.check(src, {piece->call, piece->data.size()}, bytes);
        return place.write(piece->data.data());
      }
      if (own) reject("this rank has sent itself nothing with tag ", tag);
      exchange.receive_into(src, place, size_t(out.bytes()) >= kBypassBytes);
    });
  });
}

bool detail::recv_would_start(Context& context, int src, int tag) {
  return abandon_on_error(context, [&] {
    require_rank(context, "src", src);
    Call call;
    call.collective = Collective::send;
    call.detail = tag;
    Exchange exchange(context, call);
    return exchange.mailbox().holds(src, tag) || (src != context.rank() && exchange.poll(src));
  });
}

}  // namespace ringops
