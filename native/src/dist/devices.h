#pragma once

#include <array>

#include "ringops/operand.h"

namespace ringops {

inline constexpr std::array kDeviceNames = {"cpu", "cuda"};

inline const char* name_of(Device device) { return kDeviceNames.at(size_t(device)); }

}  // namespace ringops
