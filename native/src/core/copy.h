// Moving elements of any size between strided layouts.
#pragma once

#include "core/loops.h"
#include "core/view.h"

namespace ringops {

/// Copies the elements that `box` walks. Its first strides are for `to`, its second for `from`.
void copy_box(char* to, const char* from, const Loops<2>& box, int64_t item);

/// Copies `from`, broadcast to the shape of `to`, on the calling thread. They must not overlap.
void copy_view(const View& to, const View& from);

}  // namespace ringops
