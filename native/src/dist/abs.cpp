// Abs. It takes complex numbers to real ones, and its gradient is dy * x / |x|, or 0 at 0.
#include <cmath>

#include "dist/builtin.h"
#include "dist/numbers.h"
#include "dist/operands.h"

namespace ringops {
namespace {

template <typename T>
T magnitude(T x) {
  if constexpr (kIsHalf<T>) {
    return {uint16_t(x.bits & ~kSignBit)};
  } else if constexpr (std::is_integral_v<T>) {
    return sign_of(x) < 0 ? negated(x) : x;
  } else {
    return std::fabs(x);
  }
}

// A double holds the square of any float, and is far quicker than hypot.
float magnitude(std::complex<float> x) {
  const double real = x.real(), imaginary = x.imag();
  return std::isinf(real) || std::isinf(imaginary) ? INFINITY
                                                   : std::sqrt(real * real + imaginary * imaginary);
}

double magnitude(std::complex<double> x) { return std::abs(x); }

template <typename T>
T gradient(T x, T dy) {
  return sign_of(x) > 0 ? dy : sign_of(x) < 0 ? negated(dy) : T{};
}

template <typename Real>
std::complex<Real> gradient(std::complex<Real> x, Real dy) {
  const Real length = magnitude(x);
  return length == 0 ? std::complex<Real>() : x / length * dy;
}

template <typename T, typename Real = decltype(magnitude(T{}))>
class AbsOf final : public Operator<T, Real, Device::cpu> {
  using Inputs = std::vector<TensorView<const T>>;

  void compute_forward(const Inputs& in, const std::vector<TensorView<Real>>& out) const override {
    for_each<true, Real, T>([](auto y, auto x) { y.set(magnitude(x.get())); }, out[0], in[0]);
  }

  void compute_backward(const Inputs& in, const std::vector<TensorView<const Real>>& output_grads,
                        const std::vector<TensorView<T>>& grads) const override {
    const auto step = [](auto dx, auto x, auto dy) { dx.set(gradient(x.get(), dy.get())); };
    for_each<true, T, T, Real>(step, grads[0], in[0], output_grads[0]);
  }
};

template <typename T>
using Abs = AbsOf<T>;

}  // namespace

const bool abs_registered =
    register_for_each_dtype<Abs, std::complex<float>, std::complex<double>>("Abs");

}  // namespace ringops
