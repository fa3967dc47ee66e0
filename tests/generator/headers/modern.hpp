#include <compare>
#include <functional>
#include <memory>
#include <span>
#include <string>

struct Version { int n; auto operator<=>(const Version&) const = default; };
inline int sum(std::span<const int> items) { int total = 0; for (int n : items) total += n; return total; }
inline std::span<float> negate(std::span<float, 2> items) { for (float& x : items) x = -x; return items; }

struct Root { virtual ~Root() = default; int x = 0; };
struct First : Root { First() { x = 10; } };
struct Second : Root { Second() { x = 20; } };
struct Twice : First, Second {};
inline Root* second_root() { static Twice both; return static_cast<Second*>(&both); }

struct Needy { Needy(int n) : n(n) {} int n; };
struct Bundle { Needy needy; int count; static constexpr int kLimit = 3; };
struct Heavier : Needy { Heavier() : Needy(0) {} std::string text; };
inline int own(std::unique_ptr<Needy>) { return 1; }
inline std::string use(std::unique_ptr<Needy>) { return "taken"; }
inline std::string use(const Needy&) { return "borrowed"; }
inline std::string use(const double*) { return "array"; }
inline std::string use(double&) { return "reference"; }

namespace detail { inline int inner() { return 1; } struct Pair { int items[2]; }; inline const int* begin(const Pair& p) { return p.items; } inline const int* end(const Pair& p) { return p.items + 2; } }
namespace api { using namespace detail; namespace old = detail; }
int redeclared(int a, int = 2);
inline int redeclared(int x = 1, int b) { return 10 * x + b; }
inline int later(std::function<int(int)> f = [](int n) { return n + 5; }, int last = 0) { return f(last); }
