// vector<bool> is a list. Its proxy reads as a bool, and operator[] assigns through it.
#pragma once
#include <vector>
inline std::vector<bool> negate(std::vector<bool> bits) { bits.flip(); return bits; }
struct Mask {
    std::vector<bool> bits{true, false, true};
    std::size_t size() const { return bits.size(); }
    std::vector<bool>::reference operator[](std::size_t i) { return bits[i]; }
    bool operator[](std::size_t i) const { return bits[i]; }
    std::vector<bool>::iterator begin() { return bits.begin(); }
    std::vector<bool>::iterator end() { return bits.end(); }
};
