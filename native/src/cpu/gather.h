#pragma once

#include "core/loops.h"

namespace ringops::cpu {

/// Copies the elements that `box` walks into a dense buffer, which has kSlackBytes to spare.
void gather(char* buffer, const char* from, const Loops<1>& box, int64_t item);

/// The reverse, for elements that are all apart.
void scatter(char* to, const char* buffer, const Loops<1>& box, int64_t item);

}  // namespace ringops::cpu
