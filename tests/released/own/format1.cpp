#include "format1.hpp"

#include <cmath>

int lib::fromSource() { return std::lround(2.6); }
