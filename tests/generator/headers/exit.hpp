#include <atomic>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>

inline int call(std::function<int()> function) { return function(); }
inline std::string fail() { throw std::invalid_argument("refused"); }
inline double mix(double (*f)(int8_t, float, long, double, bool, const char*)) { return f(-1, 0.5f, 1L << 40, 0.25, true, "six"); }
inline int many(int (*f)(int, int, int, int, int, int, int)) { return f(1, 2, 3, 4, 5, 6, 7); }

// Each calls back from a static destructor.
struct Late {
  std::function<double()> function;
  ~Late() { std::printf("late %g\n", function()); }
};
inline void late_function(std::function<int()> f) { static Late late{f}; }
inline void late_pointer(int (*f)()) { static Late late{f}; }
inline void late_real(float (*f)()) { static Late late{f}; }

// Each calls back from a thread until a static destructor has joined that.
struct Busy {
  std::atomic<bool> stop{false};
  std::thread thread;
  explicit Busy(std::function<int()> f) : thread([this, f]() noexcept { while (!stop) f(); }) {}
  ~Busy() { stop = true; thread.join(); std::puts("joined"); }
};
inline void busy_function(std::function<int()> f) { static Busy busy(f); }
inline void busy_pointer(int (*f)()) { static Busy busy(f); }
