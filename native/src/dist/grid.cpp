#include "ringops/grid.h"

#include <cmath>

#include "core/text.h"
#include "dist/agreement.h"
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

struct Grid::State {
  std::shared_ptr<Context> context;
  int height;
  // Each new group has staging memory and links, so only a grid that needs them makes them.
  std::shared_ptr<Context> column, row;

  void split() {
    if (column && row) return;
    const int width = context->size() / height, rank = context->rank();
    if (height == 1 || width == 1) {
      column = height == 1 ? std::make_shared<Context>() : context;
      row = height == 1 ? context : std::make_shared<Context>();
      return;
    }
    require_agreement(*context, text("use a ", height, " x ", width, " grid"));
    column = context->split(rank / height);
    row = context->split(rank % height);
  }
};

Grid::Grid(std::shared_ptr<Context> context, std::optional<int> height) {
  if (!context) reject("a grid needs a group");
  const int size = context->size();
  if (height && (*height < 1 || size % *height != 0)) {
    reject("height is ", *height, "; expected a divisor of the group's size, ", size);
  }
  state_ = std::make_shared<State>(State{context, height.value_or(default_height(size)), {}, {}});
}

int Grid::height() const { return state_->height; }
int Grid::width() const { return context().size() / height(); }
int Grid::row() const { return context().rank() % height(); }
int Grid::col() const { return context().rank() / height(); }
Context& Grid::context() const { return *state_->context; }

Context& Grid::column_context() const {
  state_->split();
  return *state_->column;
}

Context& Grid::row_context() const {
  state_->split();
  return *state_->row;
}

void Grid::abandon(const std::string& reason) const {
  for (const auto& group : {state_->context, state_->column, state_->row}) {
    if (group) group->abandon(reason);
  }
}

bool Grid::operator==(const Grid& other) const {
  return state_->context == other.state_->context && height() == other.height();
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

Context* Distribution::sharers(int axis) const {
  if (held(axis).step == 1) return nullptr;
  const Dealing how = dealing(layout_, axis);
  return how == Dealing::vc   ? &grid_.context()
         : how == Dealing::mc ? &grid_.column_context()
                              : &grid_.row_context();
}

bool Distribution::operator==(const Distribution& other) const {
  return grid_ == other.grid_ && layout_ == other.layout_ && extent(0) == other.extent(0) &&
         extent(1) == other.extent(1);
}

}  // namespace ringops
