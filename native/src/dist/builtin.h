// The library's own operators register themselves at start-up.
#pragma once

#include "core/dtypes.h"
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

/// Registers Maker<T>::make for the nine dtypes, where the parameters decide the operator's class.
template <template <typename> class Maker>
bool register_makers(const std::string& name) {
#define RINGOPS_ENTRY(dtype, T) {#dtype, Maker<T>::make},
  register_factories(name, Device::cpu, "", {RINGOPS_FOR_EACH_DTYPE(RINGOPS_ENTRY)});
#undef RINGOPS_ENTRY
  return true;
}

/// Through the base class, so that each operator does not instantiate a shared_ptr of its own.
inline std::shared_ptr<AnyOperator> shared(AnyOperator* made) {
  return std::shared_ptr<AnyOperator>(made);
}

}  // namespace ringops
