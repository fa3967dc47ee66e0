#include "collectives/labels.h"

#include "core/dtypes.h"
#include "network/crypto.h"
#include "ringops/collectives.h"
#include "transport/wire.h"

namespace ringops {
namespace {

// Every call with such a shape pays for this, so it is no cryptographic hash.
ShapeLabel hashed(const Shape& shape) {
  uint64_t hash = shape.ndim();
  for (int64_t extent : shape) {
    hash = (hash ^ extent) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  ShapeLabel label;
  std::memcpy(label.data(), &hash, sizeof hash);
  label[0] = kDigestedShape;
  return label;
}

Shape squeezed(const Shape& shape) {
  Shape rest;
  for (int64_t extent : shape) {
    if (extent != 1) rest.push(extent);
  }
  return rest;
}

}  // namespace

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

ShapeLabel label_of(const Shape& shape) {
  ShapeLabel label{uint8_t(shape.ndim())};
  size_t used = 1;
  for (uint64_t extent : shape) {
    for (bool more = true; more; extent >>= 7) {
      if (used == label.size()) return hashed(shape);
      more = extent >= 0x80;
      label[used++] = (extent & 0x7f) | more << 7;
    }
  }
  return label;
}

std::optional<Shape> shape_of(const ShapeLabel& label) {
  Shape shape;
  for (size_t used = 1; shape.ndim() < label[0];) {
    int64_t extent = 0;
    for (int shift = 0, more = 1; more; shift += 7, more = label[used++] >> 7) {
      if (used == label.size()) return std::nullopt;
      extent |= int64_t(label[used] & 0x7f) << shift;
    }
    shape.push(extent);
  }
  return shape;
}

std::string describe(const ShapeLabel& label) {
  const std::optional<Shape> shape = shape_of(label);
  return shape ? describe(*shape) : "a shape with digest " + to_hex(pack(label).substr(1));
}

bool shapes_match(const Shape& a, const Shape& b) {
  const Shape left = squeezed(a), right = squeezed(b);
  return left.ndim() < 2 || right.ndim() < 2 || left == right;
}

ReduceOp reduce_op_named(const std::string& name) {
  constexpr int kCustom = int(ReduceOp::custom);
  std::vector<const char*> built_in(kOpNames.begin(), kOpNames.end());
  built_in.erase(built_in.begin() + kCustom);
  const int place = enumerator_named<int>("op", name, built_in);
  return ReduceOp(place + (place >= kCustom));
}

Algorithm algorithm_named(const std::string& name) {
  return enumerator_named<Algorithm>("algorithm", name, kAlgorithmNames);
}

}  // namespace ringops
