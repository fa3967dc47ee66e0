// Each call leaves the file just after what C++ consumed.
#pragma once
#include <istream>
inline int read_int(std::istream &in) { int x = -1; in >> x; return x; }
