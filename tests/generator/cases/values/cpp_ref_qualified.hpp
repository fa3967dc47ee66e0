// A Python object is an lvalue: its & overloads are called, and an &&-only member leaves it whole.
#pragma once
#include <string>
#include <utility>
class Letter {
    std::string body_ = "long enough to live on the heap, not inline";
public:
    std::string body() && { return std::move(body_); }
    const std::string &body() const & { return body_; }
    Letter &&sign(const std::string &name) && { body_ += name; return std::move(*this); }
    Letter &sign(const std::string &name) & { body_ += name; return *this; }
    int route() && { return 3; }
    int route() const & { return 2; }
    int route() & { return 1; }
    std::string post() && { return std::move(body_); }
};
