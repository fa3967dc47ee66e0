#include <complex>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#define LIMIT 3
inline int counter = 1, _hidden = 2;
namespace inner { inline int level = 2; inline int one() { return 1; } }
enum class Colour { red, name, value };
inline Colour colour(int number) { return Colour(number); }

struct Empty {};
struct Point { double x, y; static constexpr int kAxes = 2; };
struct Row { int cells[3]; };
// Names that a binding tool might want for itself.
struct Greedy { int address = 1, close = 2, get = 3, ptr = 4, _address = 5, _roots = 6, mro = 7; };
struct Single { Single() = default; Single(const Single&) = delete; };

struct Refusal : std::runtime_error { int code; Refusal(const std::string& text, int code) : std::runtime_error(text), code(code) {} };
inline void refuse() { throw Refusal("no", 7); }

template <class T> struct Box { T item; };
template <class T> T twice(T value) { return value + value; }
struct Maker { template <class T> static T zero() { return T(); } template <class T> T one() const { return T(1); } };

inline void bump(int& number) { number++; }
inline const char** words() { static const char* all[] = {"a", "b"}; return all; }
inline std::function<int(int)> adder(int n) { return [n](int x) { return x + n; }; }
inline void (*kept)();
inline void* kept_address() { return reinterpret_cast<void*>(kept); }
inline void call_pointer(void (*function)()) { function(); }

inline const char* kind(double) { return "real"; }
inline const char* kind(std::complex<float>) { return "complex"; }
inline const char* kind(std::vector<int>) { return "list"; }
