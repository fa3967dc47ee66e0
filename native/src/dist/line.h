#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ringops/operand.h"
#include "ringops/ops.h"

namespace ringops {

/// The ranks that share one axis of a matrix: a row or a column of its grid, or all of it.
///
/// Data passes only within a line, but every line makes the call at once, on the grid's own group.
/// So a fault anywhere reaches all ranks under their own numbers.
class Line {
 public:
  /// Checks that all ranks have the same matrix, axis and `purpose`.
  Line(const Distribution& distribution, int axis, const std::string& purpose);

  /// From the first rank of the line, which only reads `x`.
  void broadcast(const Operand& x) const;

  /// `mode` is sum, product, min or max. Every rank of the line ends with the same bits.
  void allreduce(const Operand& x, ReduceMode mode) const;

  /// Puts the `x` of the line's rank k in parts[k].
  void allgather(const Operand& x, const std::vector<Operand>& parts) const;

 private:
  using ByPlace = std::function<std::optional<Operand>(size_t place)>;

  bool is_whole() const { return int(members_.size()) == context_.size(); }
  void trade(DLDataType dtype, const ByPlace& outgoing, const ByPlace& incoming) const;

  Context& context_;
  std::vector<int> members_;
};

}  // namespace ringops
