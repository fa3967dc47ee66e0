#pragma once

#include <array>

#include "core/text.h"
#include "ringops/grid.h"

namespace ringops {

inline constexpr std::array kLayoutNames = {"star_vc", "mc_mr", "vc_star", "star_star"};

inline const char* name_of(Layout layout) { return kLayoutNames.at(size_t(layout)); }

inline std::string placing(const Distribution& distribution) {
  return text(name_of(distribution.layout()), " on a ", distribution.grid().height(), " x ",
              distribution.grid().width(), " grid");
}

}  // namespace ringops
