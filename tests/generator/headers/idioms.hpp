// Habits of real libraries.
#include <atomic>
#include <initializer_list>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#define VERSIONED(name) name##_72
#define open_thing VERSIONED(open_thing)
inline int open_thing(int flags) { return flags + 1; }
inline int lib_verbosity = 2;
#define verbosity lib_verbosity
#define HUGE_NUMBER ((__int128)1 << 100)
constexpr unsigned __int128 kHuge = (unsigned __int128)1 << 64;

struct Number { int limbs; };
typedef Number number_t[1];
inline void set_limbs(number_t number, int limbs) { number->limbs = limbs; }

struct Stats { std::atomic<long> hits{3}; std::atomic<bool> done{false}; };
inline std::unordered_multimap<int, int> pairs(std::unordered_multiset<int> keys) { return {{1, int(keys.size())}}; }

struct Words {
  Words(std::initializer_list<std::string> words) : items(words) {}
  auto begin() const { return items.begin(); }
  auto end() const { return items.end(); }
  std::vector<std::string> items;
};
struct Glossary : Words { using Words::Words; int operator[](const std::string& word) const { return int(word.size()); } };
inline int which(std::initializer_list<int>) { return 1; }
inline int which(const std::vector<int>&) { return 2; }
inline int bits(std::initializer_list<bool> flags) { int all = 0; for (bool flag : flags) all = 2 * all + flag; return all; }
inline int total(const std::initializer_list<int>& numbers = {4}) { int sum = 0; for (int n : numbers) sum += n; return sum; }

struct Row { int size() const { return 2; } };
struct Squares : Row { int operator[](int n) const { return n * n; } };
struct Convertible {
  operator std::vector<int>() const { return {1}; }
  operator std::vector<Number>() const { return {{2}}; }
};

namespace c_style {
struct status { int code; };
inline int status(struct status* given) { return given->code; }
struct Event { enum Type { key, mouse } Type; };
}
inline int calls = 0;
inline int counted(int n = (++calls, 5)) { return n; }
