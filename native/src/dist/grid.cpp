#include "ringops/grid.h"

#include <cmath>

#include "core/text.h"
#include "dist/layouts.h"

namespace ringops {
namespace {

int default_height(int size) {
  int height = std::sqrt(size);
  while (size % height != 0) ++height;
  return height;
}

/// Where an axis is dealt: over all ranks, over one of the grid's axes, or nowhere.
enum class Dealing { star, vc, mc, mr };

Dealing dealing(Layout layout, int axis) {
  constexpr Dealing kDealings[][2] = {{Dealing::star, Dealing::vc},
                                      {Dealing::mc, Dealing::mr},
                                      {Dealing::vc, Dealing::star},
                                      {Dealing::star, Dealing::star}};
  return kDealings[size_t(layout)][axis != 0];
}

}  // namespace

Grid::Grid(std::shared_ptr<Context> context, std::optional<int> height) : context_(context) {
  if (!context) reject("a grid needs a group");
  const int size = context->size();
  if (height && (*height < 1 || size % *height != 0)) {
    reject("height is ", *height, "; expected a divisor of the group's size, ", size);
  }
  height_ = height.value_or(default_height(size));
}

bool Grid::operator==(const Grid& other) const {
  return context_ == other.context_ && height_ == other.height_;
}

Layout layout_named(const std::string& name) {
  return enumerator_named<Layout>("layout", name, kLayoutNames);
}

Distribution::Distribution(Grid grid, Layout layout, int64_t height, int64_t width)
    : grid_(std::move(grid)), layout_(layout), extents_{height, width} {
  if (size_t(layout) >= kLayoutNames.size()) reject("there is no layout ", int(layout));
  if (height < 0 || width < 0) reject("a matrix cannot have shape (", height, ", ", width, ")");
}

Indices Distribution::held(int axis, std::optional<int> holder) const {
  const int size = grid_.context().size(), rank = holder.value_or(grid_.context().rank());
  if (rank < 0 || rank >= size) reject("rank is ", rank, "; expected 0 to ", size - 1);
  const auto every = [&](int64_t step, int64_t first) {
    return Indices{first, step, extent(axis) > first ? (extent(axis) - first - 1) / step + 1 : 0};
  };
  switch (dealing(layout_, axis)) {
    case Dealing::vc:
      return every(size, rank);
    case Dealing::mc:
      return every(grid_.height(), rank % grid_.height());
    case Dealing::mr:
      return every(grid_.width(), rank / grid_.height());
    default:
      return every(1, 0);
  }
}

int Distribution::owner(int64_t i, int64_t j) const {
  if (i < 0 || i >= extent(0) || j < 0 || j >= extent(1)) {
    reject<std::out_of_range>("(", i, ", ", j, ") is outside a matrix of shape (", extent(0), ", ",
                              extent(1), ")");
  }
  // In each layout, a step down the rows is a step of one rank.
  const int64_t rows = held(0).step;
  return i % rows + rows * (j % held(1).step);
}

std::vector<int> Distribution::sharers(int axis) const {
  const Indices own = held(axis);
  const int apart = dealing(layout_, axis) == Dealing::mr ? grid_.height() : 1;
  std::vector<int> ranks;
  for (int place = 0; place < own.step; ++place)
    ranks.push_back(grid_.context().rank() + (place - own.first) * apart);
  return ranks;
}

bool Distribution::operator==(const Distribution& other) const {
  return grid_ == other.grid_ && layout_ == other.layout_ && extent(0) == other.extent(0) &&
         extent(1) == other.extent(1);
}

}  // namespace ringops
