// An override of a virtual method works, or is a TypeError that names the rule.
#pragma once
struct Shape { virtual ~Shape() = default; virtual double area() const { return 0; } };
inline double area_of(const Shape &shape) { return shape.area(); }
