// Telling a rank what an array is like, so that it can make room for it.
#pragma once

#include <string>

#include "collectives/span.h"
#include "ringops/request.h"

namespace ringops {

/// The type and shape of `x`.
Received description_of(const View& x, const char* type_name, int kind = 0);

/// Leaves out the source, the tag and the memory.
std::string pack_description(const Received& description);

/// Throws if the bytes describe no array that could exist.
Received unpack_description(std::string_view bytes);

/// Throws if the size is beyond any array's.
uint64_t count_of(const std::vector<int64_t>& shape);

/// Gives it memory, and returns that.
Span allocate(Received& description);

}  // namespace ringops
