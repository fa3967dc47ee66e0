// std: c++20
// An instance has the members that its requires-clauses select: those that are met, and of two the stricter.
#pragma once
#include <concepts>
#include <string>
template <class T> concept Amount = std::integral<T> || std::floating_point<T>;
template <Amount T> struct Gauge {
    T level{};
    std::string family() const requires std::integral<T> { return "whole"; }
    std::string family() const requires std::floating_point<T> { return "real"; }
    int rank() const { return 1; }
    int rank() const requires std::integral<T> { return 2; }
    T parity() const requires std::integral<T> { return level % 2; }
    int step() const requires std::integral<T> { return 1; }
    double step() const requires std::floating_point<T> { return 0.25; }
};
using WholeGauge = Gauge<int>;
using RealGauge = Gauge<double>;
