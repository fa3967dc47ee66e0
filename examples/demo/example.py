"""Uses the bindings of shapes.hpp."""

from shapes import Polygon

print("Polygon([3, 4, 5]).perimeter(scale=2) =", Polygon([3, 4, 5]).perimeter(scale=2))
try:
    Polygon([1])
except ValueError as error:
    print("Polygon([1]) raises ValueError:", error)
