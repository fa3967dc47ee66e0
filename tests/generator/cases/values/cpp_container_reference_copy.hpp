// A non-const reference to a container comes back as a snapshot, which refuses changes.
#pragma once
#include <vector>
struct Item { int value; };
class Bag {
    std::vector<Item> items_{{1}};
public:
    std::vector<Item> &items() { return items_; }
};
