#include "core/dtypes.h"

#include <vector>

#include "core/text.h"
#include "ringops/errors.h"

namespace ringops {
namespace {

#define RINGOPS_ENUMERATOR(name, T) DType::name,
constexpr DType kDTypes[] = {RINGOPS_FOR_EACH_DTYPE(RINGOPS_ENUMERATOR)};
#undef RINGOPS_ENUMERATOR

#define RINGOPS_DESCRIPTION(name, T) dlpack_type<T>(),
constexpr DLDataType kDescriptions[] = {RINGOPS_FOR_EACH_DTYPE(RINGOPS_DESCRIPTION)};
#undef RINGOPS_DESCRIPTION

[[noreturn]] void reject_dtype(const std::string& name) {
  std::vector<std::string> names;
  for (DType dtype : kDTypes) names.push_back(describe(to_dlpack(dtype)));
  reject<DTypeError>("unsupported dtype ", name, "; expected one of ", join(names));
}

}  // namespace

std::string describe(DLDataType type) {
  const int bits = type.bits;
  if (type.lanes != 1) return text(describe({type.code, type.bits, 1}), "x", type.lanes);
  switch (type.code) {
    case kDLInt:
      return "int" + std::to_string(bits);
    case kDLUInt:
      return "uint" + std::to_string(bits);
    case kDLFloat:
      return "float" + std::to_string(bits);
    case kDLBfloat:
      return "bfloat" + std::to_string(bits);
    case kDLComplex:
      return "complex" + std::to_string(bits);
    case kDLBool:
      return "bool";
    default:
      return text("DLPack type ", int{type.code}, " of ", bits, " bits");
  }
}

DType dtype_named(const std::string& name) {
  for (DType dtype : kDTypes) {
    if (describe(to_dlpack(dtype)) == name) return dtype;
  }
  reject_dtype(name);
}

DType computable(DLDataType type) {
  for (DType dtype : kDTypes) {
    if (same_type(kDescriptions[size_t(dtype)], type)) return dtype;
  }
  reject_dtype(describe(type));
}

DLDataType to_dlpack(DType dtype) {
  if (size_t(dtype) >= std::size(kDescriptions)) reject<DTypeError>("unknown DType ", int(dtype));
  return kDescriptions[size_t(dtype)];
}

int64_t item_size(DType dtype) { return to_dlpack(dtype).bits / 8; }

bool is_integer(DType dtype) { return is_integer(to_dlpack(dtype)); }

DType accumulator_for(DType dtype, bool mean) {
  if (is_integer(dtype)) return mean ? DType::int64 : dtype;
  return item_size(dtype) < 4 ? DType::float32 : dtype;
}

}  // namespace ringops
