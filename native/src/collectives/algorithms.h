// The collectives on dense bytes, for groups of two or more.
//
// Every algorithm here sends at least one message even for no data, and lets no rank finish before
// a chain of checked messages has reached it from every other. So a rank that returns knows that
// all ranks made the same call.
#pragma once

#include <cstddef>

#include "collectives/combiner.h"
#include "collectives/exchange.h"

namespace ringops {

/// Puts rank r's `mine` at blocks + r * bytes. `mine` is that place, or is apart from all of them.
void gather_blocks(detail::Exchange& exchange, const char* mine, char* blocks, size_t bytes,
                   Algorithm algorithm);

void reduce_in_place(detail::Exchange& exchange, char* data, size_t count, const Combiner& combiner,
                     Algorithm algorithm);

}  // namespace ringops
