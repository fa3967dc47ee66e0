// What a rank was asked to do.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace ringops {

enum class Collective : uint8_t {
  barrier,
  allgather,
  allreduce,
  reduce_scatter,
  broadcast,
  reduce,
  gather,
  scatter,
  alltoall,
  allgatherv,
  alltoallv,
  split,
  send,
  scan,
  gatherv,
  scatterv,
  refused,  // Stands for a call whose arguments were wrong. `detail` is set if it was a message.
};

/// A zero and then a DLPack code and width, or the name of a type that DLPack lacks.
using TypeLabel = std::array<char, 16>;

/// A shape, or if that is too long for this, a digest of it. collectives/labels.h has the format.
using ShapeLabel = std::array<uint8_t, 8>;

/// It travels with every message, and the receiver compares it with its own before it reads the
/// data.
struct Call {
  uint64_t sequence = 0;  // Counts the group's collectives, from 1. A send has none.
  uint64_t count = 0;     // Elements in each input, or in each row where the lengths may differ.
  TypeLabel dtype{};
  int32_t detail = 0;  // The root, the tag, the number of inputs, or a digest of the lengths.
  Collective collective = Collective::barrier;
  uint8_t op = 0;  // Or a message's kind.
  uint8_t algorithm = 0;
  uint8_t preliminary = 0;  // Set while the ranks tell each other the shapes for a later call.
  ShapeLabel shape{};       // Of each input, or of each row.

  bool operator==(const Call& other) const { return std::memcmp(this, &other, sizeof other) == 0; }
  bool operator!=(const Call& other) const { return !(*this == other); }
};

static_assert(std::has_unique_object_representations_v<Call>);

/// What precedes each message.
struct Envelope {
  Call call;
  uint64_t bytes = 0;
};

}  // namespace ringops
