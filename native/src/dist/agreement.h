#pragma once

#include <string>

#include "ringops/context.h"

namespace ringops {

/// A collective that throws MismatchError on every rank, unless all pass the same `call`. Two
/// different calls can move blocks of one size, which the collectives alone would not notice.
void require_agreement(Context& context, const std::string& call);

}  // namespace ringops
