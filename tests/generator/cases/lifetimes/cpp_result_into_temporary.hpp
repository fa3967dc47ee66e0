// A result keeps the vector or string that was made of a Python argument.
#pragma once
#include <string>
#include <string_view>
#include <vector>
struct Point { int x, y; };
inline const Point &last(const std::vector<Point> &points) { return points.back(); }
struct Token { std::string_view text; std::string str() const { return std::string(text); } };
inline Token whole(const std::string &text) { return {text}; }
