#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "counted.inc"

struct Part : Counted { Part(int n = 1) : n(n) {} virtual ~Part() { n = -1; } int n; };
struct Gear : Part { Gear() : Part(2) {} };
struct Handle { const Part* part; int read() const { return part->n; } Handle again() const { return *this; } };
inline int& last_seen() { static int n = 0; return n; }
class Watcher { const Part& part_; public: explicit Watcher(const Part& part) : part_(part) {} ~Watcher() { last_seen() = part_.n; } int read() const { return part_.n; } };
class Machine {
  std::unique_ptr<Part> part_ = std::make_unique<Part>(5);
 public:
  Part& part() { return *part_; }
  std::unique_ptr<Part>& slot() { return part_; }
  Handle handle() const { return {part_.get()}; }
  Watcher watch() const { return Watcher(*part_); }
  std::unique_ptr<Watcher> new_watcher() const { return std::make_unique<Watcher>(*part_); }
  std::function<int()> getter() { return [this] { return part_->n; }; }
  int* number() { return &part_->n; }
  Part* choose(Part* other) { return other; }
  void fit(std::unique_ptr<Part> part, int = 0) { part_ = std::move(part); }
  std::unique_ptr<Part> remove() { return std::move(part_); }
  int run(const std::function<void()>& during) { during(); return part_->n; }
};
inline const Part& part_of(Machine& machine) { return machine.part(); }
inline void scrap(std::unique_ptr<Machine>) {}
inline int drop_and_read(std::unique_ptr<Part> part, const Part& other) { part.reset(); return other.n; }
struct Socket { std::unique_ptr<Part> part; };
inline int peek(const std::unique_ptr<Part>& part) { return part->n; }
inline void both(std::unique_ptr<Part>, std::unique_ptr<Part>) {}
inline std::vector<std::unique_ptr<Part>> spares() { std::vector<std::unique_ptr<Part>> v; v.emplace_back(new Gear); return v; }
class Quote {
  const std::string& text_; std::string_view view_; const std::vector<int>& numbers_; const int& n_; const float* data_;
 public:
  Quote(const std::string& text, std::string_view view, const std::vector<int>& numbers, const int& n, const float* data) : text_(text), view_(view), numbers_(numbers), n_(n), data_(data) {}
  std::string all() const { return text_ + std::string(view_) + std::to_string(numbers_.back() + n_ + int(*data_)); }
};
struct Ring : Counted { Ring* next = nullptr; };

struct Node : Counted, std::enable_shared_from_this<Node> { std::shared_ptr<Node> self() { return shared_from_this(); } long owners() const { return weak_from_this().use_count(); } };
struct Shelf {
  std::shared_ptr<Part> held; std::weak_ptr<Part> watched; std::shared_ptr<Watcher> watcher;
  void swap(std::shared_ptr<Part>& other) { held.swap(other); }
  std::shared_ptr<const Part> look() const { return held; }
};
inline std::unique_ptr<Part, void (*)(Part*)> custom() { return {new Part(8), [](Part* p) { delete p; }}; }

struct Button { std::function<int(int)> on_press; int press(int n) const noexcept { return on_press(n); } };
inline std::function<int(int)> adder(int n) { return [n, counted = Counted()](int x) { return x + n; }; }
inline int sum_calls(int (*f)(int), int count) { Counted guard; int sum = 0; while (count) sum += f(count--); last_seen() = sum; return sum; }
inline std::unique_ptr<Part> made_after(void (*f)()) { f(); return std::make_unique<Part>(); }
inline int on_thread(std::function<int()> f) { int n = -1; std::thread([&] { n = f(); }).join(); return n; }
inline std::string edited(std::function<void(std::string&, int&)> f) { std::string s = "a"; int n = 1; f(s, n); return s + std::to_string(n); }
inline std::string relay(std::string (*f)(const std::string&, Part)) { return f("in", Part(3)); }
inline int built(std::function<std::unique_ptr<Part>(std::shared_ptr<Part>)> f) { auto p = f(std::make_shared<Part>(4)); return p ? p->n : 0; }
inline int no_zero(std::function<Watcher()> f) { return f().read(); }
inline int watched(std::function<Watcher()> f) { return f().read(); }
inline bool is_blank(const Handle& (*f)()) { return f().part == nullptr; }
inline uintptr_t address_of(int (*f)(int)) { return reinterpret_cast<uintptr_t>(f); }
