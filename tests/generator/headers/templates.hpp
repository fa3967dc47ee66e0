#include <array>
#include <complex>
#include <string>
#include <type_traits>
#include <vector>

namespace lib {
struct half { unsigned short bits; };
struct Plain { int n; };
template <class T> struct Base { explicit Base(T seed = T(3)) : seed(seed) {} T seed; };
template <class T, int N = 2>
class Box : public Base<T> {
  std::array<T, N> items_{};
 public:
  using Base<T>::Base;
  using value_type = T;
  enum class Side { left, right };
  enum { kDouble = 2 * N };
  struct Cursor { T at; };
  static constexpr int kSize = N;
  static inline int made = 0;
  /// Fills it.
  void fill(T value = T(N), int from = 0) { for (int i = from; i < N; i++) items_[i] = value; }
  auto last() const { return items_[N - 1]; }
  Cursor cursor() const { return {items_[0]}; }
  Side flip(Side side) const { return side == Side::left ? Side::right : Side::left; }
  T masked() const { return items_[0] & 1; }
  template <class U> U as() const { return static_cast<U>(items_[0]); }
  template <class U> U as(U offset) const { return static_cast<U>(items_[0]) + offset; }
  friend bool operator==(const Box& a, const Box& b) { return a.items_ == b.items_; }
};
template <class T> T twice(T x) { return x + x; }
template <class T> T twice(T x, T y) { return 2 * (x + y); }
template <class T, class U> U twice(T*, U u) { return u; }
template <class T> int bits_of() { return 8 * sizeof(T); }
template <class... T> int count(T...) { return sizeof...(T); }
template <class T> void scale(T* data, int n, T by) { for (int i = 0; i < n; i++) data[i] = by; }
template <class T> constexpr T kPi = T(3.25);
template <class T> using Pair = Box<T, 2>;
template <class T> struct Deep { Deep<Deep>* deeper() { return nullptr; } };
inline Deep<int> deep() { return {}; }
template <class T> struct Unused { T t; };
template <class T> struct Kind { static std::string name() { return "other"; } };
template <> struct Kind<bool> { static std::string name() { return "bool"; } };
template <template <class> class Holder, class T> struct Wrapped { Holder<T> inner; };
struct Any { template <class T> Any(T) : size(sizeof(T)) {} int size; };
struct Sized {
  template <class T> Sized(T&&) : size(sizeof(T)) {}
  template <class T> Sized(T a, T b) : size(a + b) {}
  int size;
};
template <class T> struct Vec { T x; T length() const { return x; } };
typedef Vec<double> Vec1d;
template <class D> struct Crtp { int answer() const { return static_cast<const D*>(this)->n; } };
struct Leaf : Crtp<Leaf> { int n = 42; };

enum class Device { cpu, gpu };
template <class In, class Out, Device D> struct Operator { virtual ~Operator() = default; };
template <class Op> struct Traits;
template <class In, class Out, Device D>
struct Traits<Operator<In, Out, D>> {
  using input_type = In;
  using output_type = Out;
  using base_type = Operator<In, Out, D>;
  static constexpr Device device = D;
  static constexpr bool same = std::is_same_v<In, Out>;
};

#ifdef __CUDACC__
#include <cuda_runtime.h>
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif
struct CPUContext {};
template <class Context> struct Add {
  template <class In, class Out> HOST_DEVICE bool Forward(const In* a, const In* b, Out* c, int n, Context*) const {
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
    return true;
  }
};
}

// Operators give expressions, which the class evaluates as it is constructed.
namespace lazy {
struct Plain {};
template <class A, class B> struct Sum { long value; };
template <class Kind> struct Number { long evaluate() const { return kind.value; } Kind kind; };
template <> struct Number<Plain> {
  Number(long given) : value(given) {}
  template <class Kind> Number(const Number<Kind>& expression) : value(expression.evaluate()) {}
  long value;
};
using Whole = Number<Plain>;
template <class A, class B>
Number<Sum<A, B>> operator+(const Number<A>& a, const Number<B>& b) { return {{a.value + b.value}}; }
}
