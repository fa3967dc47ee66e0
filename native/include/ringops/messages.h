// Messages from one rank to another. They do not wait behind collectives, and any number of threads
// may pass them at once. Those from one rank to another are matched in the order of their sending,
// each to the oldest receive that fits it. collectives.h explains `type_name` and the prefix `i`.
#pragma once

#include <optional>

#include "ringops/context.h"
#include "ringops/dlpack.h"
#include "ringops/request.h"

namespace ringops {

/// Returns when `x` may be changed, which is once `dst` has room to hold it or receives it. `kind`,
/// from 0 to 255, reaches the receiver's Received.
void send(Context& context, const DLTensor& x, int dst, int tag = 0,
          const char* type_name = nullptr, int kind = 0);
Request isend(Context& context, const DLTensor& x, int dst, int tag = 0,
              const char* type_name = nullptr, int kind = 0);

/// Takes the oldest message from `src` that has this tag.
void recv(Context& context, DLTensor& out, int src, int tag = 0, const char* type_name = nullptr);

/// As `recv`, from any rank if there is no `src`, with any tag if there is no `tag`, and into new
/// memory if `out` is null.
Received recv_any(Context& context, DLTensor* out, std::optional<int> src, std::optional<int> tag,
                  const char* type_name = nullptr);
Request irecv(Context& context, DLTensor* out, std::optional<int> src, std::optional<int> tag,
              const char* type_name = nullptr);

/// A `send` and a `recv_any` at once. `out` may overlap `x`.
Received sendrecv(Context& context, const DLTensor& x, DLTensor* out, int dst, int send_tag,
                  std::optional<int> src, std::optional<int> recv_tag,
                  const char* type_name = nullptr, int kind = 0);
Request isendrecv(Context& context, const DLTensor& x, DLTensor* out, int dst, int send_tag,
                  std::optional<int> src, std::optional<int> recv_tag,
                  const char* type_name = nullptr, int kind = 0);

/// Describes the message that `recv_any` would take, and leaves it. Unless `block`, it gives
/// nothing at once if there is none yet.
std::optional<Received> probe(Context& context, std::optional<int> src, std::optional<int> tag,
                              bool block = true);

}  // namespace ringops
