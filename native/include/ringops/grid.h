// Process grids, and the ways in which a matrix is dealt out over one.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ringops/context.h"
#include "ringops/dlpack.h"

namespace ringops {

/// The ranks of a group in column-major order: rank q is at row q % height and column q / height.
class Grid {
 public:
  /// `height` divides the group's size. By default it is the first divisor at or above the size's
  /// square root, rounded down.
  explicit Grid(std::shared_ptr<Context> context, std::optional<int> height = std::nullopt);

  int height() const { return height_; }
  int width() const { return context_->size() / height_; }
  int row() const { return context_->rank() % height_; }
  int col() const { return context_->rank() / height_; }
  Context& context() const { return *context_; }

  /// Whether both arrange one group in one way.
  bool operator==(const Grid& other) const;

 private:
  std::shared_ptr<Context> context_;
  int height_;
};

/// Each name says how row indices are dealt, and then how column indices are: not at all (star),
/// round all ranks (vc), or round the grid's rows (mc) or columns (mr).
enum class Layout {
  star_vc,  ///< Data parallel, when a sample is a column.
  mc_mr,    ///< Model parallel.
  vc_star,
  star_star,
};

/// The layout called `name`. Throws std::invalid_argument, listing the names, if there is none.
Layout layout_named(const std::string& name);

/// The indices first, first + step, ... of one axis that a rank holds.
struct Indices {
  int64_t first;
  int64_t step;
  int64_t count;
};

/// Which rank holds each element of a matrix. Axis 0 counts rows, and axis 1 columns.
class Distribution {
 public:
  Distribution(Grid grid, Layout layout, int64_t height, int64_t width);

  const Grid& grid() const { return grid_; }
  Layout layout() const { return layout_; }
  int64_t extent(int axis) const { return extents_[axis != 0]; }

  /// What `rank` holds along an axis; by default, what this rank does.
  Indices held(int axis, std::optional<int> rank = std::nullopt) const;

  /// The lowest rank that holds an element. Throws std::out_of_range if there is no such element.
  int owner(int64_t i, int64_t j) const;

  /// The ranks that between them hold the whole of an axis, and the same part of the other one as
  /// this rank, in the order of their first indices.
  std::vector<int> sharers(int axis) const;

  bool operator==(const Distribution& other) const;

 private:
  Grid grid_;
  Layout layout_;
  int64_t extents_[2];
};

/// Moves a matrix of any element type between two distributions over one group, by one all-to-all.
/// `block` and `out` are this rank's parts, and do not overlap. It is a collective, unless `from`
/// is star_star or equals `to`.
void redistribute(const Distribution& from, const DLTensor& block, const Distribution& to,
                  DLTensor& out);

}  // namespace ringops
