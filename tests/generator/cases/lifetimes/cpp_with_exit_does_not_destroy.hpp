// `with` destroys its object, although a unique_ptr result of it holds a pointer.
#pragma once
#include <memory>
inline bool &flushed_flag() { static bool flag = false; return flag; }
inline bool flushed() { return flushed_flag(); }
struct Stats { const char *codec = "png"; };
struct Writer {
    ~Writer() { flushed_flag() = true; }
    std::unique_ptr<Stats> stats() const { return std::make_unique<Stats>(); }
};
