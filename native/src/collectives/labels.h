// The names behind a Call's fields.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/view.h"
#include "ringops/dlpack.h"
#include "transport/call.h"

namespace ringops {

inline constexpr std::array kCollectiveNames{
    "barrier",      "allgather", "allreduce", "reduce_scatter", "broadcast",     "reduce",
    "gather",       "scatter",   "alltoall",  "allgatherv",     "alltoallv",     "split",
    "send or recv", "scan",      "gatherv",   "scatterv",       "a refused call"};
inline constexpr std::array kOpNames{"sum",         "product",     "min",         "max",
                                     "mean",        "custom",      "logical_and", "logical_or",
                                     "logical_xor", "bitwise_and", "bitwise_or",  "bitwise_xor"};
inline constexpr std::array kAlgorithmNames{"auto", "ring"};

/// A name that is too long keeps its start, and ends in a digest of the whole.
TypeLabel label_named(const std::string& name);

inline TypeLabel label_of(DLDataType dtype, const char* type_name) {
  return type_name ? label_named(type_name) : TypeLabel{0, char(dtype.code), char(dtype.bits)};
}

std::string describe(const TypeLabel& label);

/// The number of axes, and then each extent in groups of 7 bits. If they do not fit, the first byte
/// is kDigestedShape, and the rest is a hash of them.
ShapeLabel label_of(const Shape& shape);
constexpr uint8_t kDigestedShape = 0xff;

/// Nothing if the label holds a digest.
std::optional<Shape> shape_of(const ShapeLabel& label);

std::string describe(const ShapeLabel& label);

/// Whether the elements of one shape have their evident places in another of the same count: the
/// two differ only in axes of length 1, or one of them is flat.
bool shapes_match(const Shape& a, const Shape& b);

/// Stands for `bytes` in a Call.
int32_t digest_of(const std::string& bytes);

}  // namespace ringops
