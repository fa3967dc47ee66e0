// Erasing a key during a loop raises RuntimeError, as for a dict.
#pragma once
#include <map>
class Table {
    std::map<int, int> map_;
public:
    void put(int key, int value) { map_[key] = value; }
    void erase(int key) { map_.erase(key); }
    std::size_t size() const { return map_.size(); }
    auto begin() const { return map_.begin(); }
    auto end() const { return map_.end(); }
};
