#pragma once

#include <array>

#include "ringops/grid.h"

namespace ringops {

inline constexpr std::array kLayoutNames = {"star_vc", "mc_mr", "vc_star", "star_star"};

inline const char* name_of(Layout layout) { return kLayoutNames.at(size_t(layout)); }

}  // namespace ringops
