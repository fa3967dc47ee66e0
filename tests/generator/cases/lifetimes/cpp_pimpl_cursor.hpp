// A cursor that hides its pointer keeps its owner alive.
#pragma once
#include <memory>
inline long &census() { static long n = 0; return n; }
inline long alive() { return census(); }
struct List;
class Cursor {
    struct Impl { const List *list; };
    std::shared_ptr<Impl> impl_;
public:
    explicit Cursor(const List *list) : impl_(new Impl{list}) {}
};
struct List {
    List() { ++census(); }
    ~List() { --census(); }
    Cursor first() const { return Cursor(this); }
};
