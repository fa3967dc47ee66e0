#pragma once

#include <string>

#include "ringops/context.h"

namespace ringops {

/// A collective that throws MismatchError on every rank, unless all pass the same `call`. Two
/// different calls can move blocks of one size, which the collectives alone would not notice.
void require_agreement(Context& context, const std::string& call);

/// Stands in for that call, on a rank that has rejected its arguments. If all have, the group goes
/// on; otherwise the others throw PeerLostError.
void announce_refusal(Context& context, const std::string& reason);

}  // namespace ringops
