// The library's own operators register themselves at start-up.
#pragma once

#include "ringops/registry.h"

namespace ringops {

// Each is initialised beside its operators. The registry reads them, since a linker leaves out
// any file of a static library that nothing refers to.
extern const bool abs_registered, arithmetic_registered, collectives_registered, reduce_registered;

/// Registers Op for the nine dtypes, and for any further types.
template <template <typename> class Op, typename... Further>
bool register_for_each_dtype(const std::string& name, const std::string& engine = "") {
  return register_operator<Op<float16>, Op<bfloat16>, Op<float>, Op<double>, Op<int8_t>,
                           Op<uint8_t>, Op<int16_t>, Op<int32_t>, Op<int64_t>, Op<Further>...>(
      name, engine);
}

}  // namespace ringops
