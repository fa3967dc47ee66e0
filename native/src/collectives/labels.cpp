#include "collectives/labels.h"

#include "core/dtypes.h"
#include "rendezvous/crypto.h"
#include "ringops/collectives.h"
#include "transport/wire.h"

namespace ringops {

int32_t digest_of(const std::string& bytes) { return Reader(pack(sha256(bytes))).get<int32_t>(); }

TypeLabel label_named(const std::string& name) {
  if (name.empty()) reject("type_name is empty");
  TypeLabel label{};
  const bool fits = name.size() <= label.size();
  (fits ? name : name.substr(0, 7) + "~" + to_hex(pack(digest_of(name)))).copy(&label[0], 16);
  return label;
}

std::string describe(const TypeLabel& label) {
  if (label[0] == 0) return describe(DLDataType{uint8_t(label[1]), uint8_t(label[2]), 1});
  return {label.data(), strnlen(label.data(), label.size())};
}

ReduceOp reduce_op_named(const std::string& name) {
  return enumerator_named<ReduceOp>("op", name, kOpNames);
}

Algorithm algorithm_named(const std::string& name) {
  return enumerator_named<Algorithm>("algorithm", name, kAlgorithmNames);
}

}  // namespace ringops
