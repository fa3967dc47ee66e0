// An exception in a std::function unwinds C++ at once.
#pragma once
#include <functional>
#include <vector>
inline long until(const std::function<bool(long)> &done, long most) {
    long steps = 0;
    while (steps < most && !done(steps)) ++steps;
    return steps;
}
struct Store {
    std::vector<int> values{1, 2, 3, 4};
    void transform(const std::function<int(int)> &f) { for (int &x : values) x = f(x); }
};
