// The stages of the collectives whose shapes one rank knows and another does not. Each stage is a
// call of its own, so that room can be made for the result in between.
#pragma once

#include <string>
#include <vector>

#include "collectives/arguments.h"
#include "collectives/calls.h"

namespace ringops {

/// The first stage, which lets ranks check that their rows agree. `x` has at least one axis.
Call describe_rows(Collective collective, const View& x, const char* type_name, int root = 0);

/// The second, whose links check the length of each block.
Call describe_blocks(Call first);

/// One for each rank, of one dtype. `what` names them all and `name` one.
std::vector<View> views_of(const Context& context, const std::vector<DLTensor>& tensors,
                           const char* what, const char* name, const char* type_name);

/// Their first axes, which alone may differ.
std::vector<int64_t> lengths_of(const std::vector<View>& blocks);

/// Gives every rank each one's `own`.
std::vector<int64_t> gather_lengths(GroupState& group, const Call& call, int64_t own);

/// Sends rank r sent[r], and returns what each sent.
std::vector<int64_t> trade_lengths(GroupState& group, const Call& call, std::vector<int64_t> sent);

/// Gives every rank the root's `description`, which is no longer than kLongestDescription.
std::string announce(GroupState& group, Collective collective, const std::string& description,
                     int root);
constexpr size_t kLongestDescription = 128 << 10;

}  // namespace ringops
