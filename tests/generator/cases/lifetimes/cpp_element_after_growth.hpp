// A reference to an element raises once its vector has grown.
#pragma once
#include <vector>
struct Item { long value; };
class Bag {
    std::vector<Item> items_;
public:
    void add(long value) { items_.push_back({value}); }
    std::size_t size() const { return items_.size(); }
    Item &operator[](std::size_t place) { return items_[place]; }
};
