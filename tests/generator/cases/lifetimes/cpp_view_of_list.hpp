// A view that is made of a braced list keeps the elements.
#pragma once
#include <cstddef>
#include <initializer_list>
#include <iterator>
class Dims {
    const long *first_;
    std::size_t count_;
public:
    Dims(const std::initializer_list<long> &items) : first_(std::data(items)), count_(items.size()) {}
    std::size_t size() const { return count_; }
    long operator[](std::size_t i) const { return first_[i]; }
};
inline long volume(Dims dims) { long v = 1; for (std::size_t i = 0; i < dims.size(); ++i) v *= dims[i]; return v; }
