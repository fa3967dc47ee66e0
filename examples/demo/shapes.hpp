#include <stdexcept>
#include <vector>

template <class T>
class Polygon {
 public:
  explicit Polygon(std::vector<T> sides) : sides_(sides) {
    if (sides.size() < 3) throw std::invalid_argument("too few sides");
  }
  /// The length of the outline.
  T circumference(T scale = 1) const {
    T sum = 0;
    for (T side : sides_) sum += side;
    return scale * sum;
  }

 private:
  std::vector<T> sides_;
};
