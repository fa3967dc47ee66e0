// Objects that are made, lent, stored, changed, closed and handed over in any order.
#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <vector>

inline std::atomic<long>& census() { static std::atomic<long> count; return count; }
inline long alive() { return census(); }

struct Item {
  long value;
  explicit Item(long value) : value(value) { ++census(); }
  Item(const Item& other) : Item(other.value) {}
  Item& operator=(const Item&) = default;
  ~Item() { value = -1, --census(); }
  long read() const { return value; }
};

struct View {
  const Item* item;
  long read() const { return item->value; }
};

class Reader {
  const Item& item_;
 public:
  explicit Reader(const Item& item) : item_(item) {}
  ~Reader() { census() += item_.value < 0 ? 1000000 : 0; }
  long read() const { return item_.value; }
};

class Store {
  std::vector<Item> copies_;
  std::vector<const Item*> pointers_;
  std::unique_ptr<Item> owned_;
 public:
  Item& append(long value) { return copies_.emplace_back(value); }
  void clear() { copies_.clear(); }
  void link(const Item* item) { pointers_.push_back(item); }
  Item* take(std::unique_ptr<Item> item) { return (owned_ = std::move(item)).get(); }
  std::vector<Item> copies() const { return copies_; }
  void each(const std::function<void(const Item&)>& visit) const { for (auto& item : copies_) visit(item); }
  long linked() const { long sum = 0; for (auto* item : pointers_) sum += item->value; return sum; }
};

inline View view_of(const Item& item) { return {&item}; }
inline std::shared_ptr<Item> shared_copy(const Item& item) { return std::make_shared<Item>(item); }
