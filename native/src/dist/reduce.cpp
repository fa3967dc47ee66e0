// Reduce. Each rank reduces its block, and the ranks that share a reduced axis combine the results.
#include <algorithm>

#include "core/dtypes.h"
#include "core/integer_mean.h"
#include "core/text.h"
#include "cpu/reduce.h"
#include "dist/broadcast_operand.h"
#include "dist/builtin.h"
#include "dist/line.h"
#include "dist/numbers.h"
#include "dist/operands.h"
#include "ringops/ops.h"

namespace ringops {
namespace {

/// Counts and the sums behind a mean are held in this.
template <typename T>
using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, Computed<T>>;

/// One reduction of one input. Its results keep every axis, and each sharer gets them.
class Folding {
 public:
  Folding(const Form& input, const std::optional<Extents>& axes, std::string purpose)
      : input_(input),
        purpose_(std::move(purpose)),
        dtype_(computable(input.dtype)),
        shape_(input.local_shape()) {
    const int64_t ndim = shape_.size();
    for (int64_t axis = 0; axis < ndim; ++axis) {
      const auto names_it = [&](int64_t named) { return named == axis || named == axis - ndim; };
      if (axes && std::none_of(axes->begin(), axes->end(), names_it)) continue;
      axes_.push_back(axis);
      length_ *= input.shape[axis];
      is_empty_here_ |= std::exchange(shape_[axis], 1) == 0;
    }
  }

  const Extents& axes() const { return axes_; }
  int64_t length() const { return length_; }

  /// `output` is a type that a Reduction gives for the input's.
  Operand result(const Operand& x, ReduceMode mode, DType output) const {
    if (mode == ReduceMode::mean) return mean(x, output);
    const DType held = accumulator_for(output, false);
    const Operand whole = accumulated(x, mode, held);
    return held == output ? whole : converted(whole, output);
  }

  Operand result(const Operand& x, ReduceMode mode) const { return result(x, mode, dtype_); }

  /// In its Wide type.
  Operand wide_sum(const Operand& x) const {
    return accumulated(x, ReduceMode::sum, accumulator_for(dtype_, true));
  }

 private:
  Operand identity(DType dtype, ReduceMode mode) const {
    const Operand result = new_array(to_dlpack(dtype), shape_);
    visit_dtype(dtype, [&](auto tag) {
      using T = typename decltype(tag)::type;
      const T value = mode == ReduceMode::product ? one<T>()
                      : mode == ReduceMode::min   ? greatest<T>()
                      : mode == ReduceMode::max   ? least<T>()
                                                  : T{};
      std::fill_n(static_cast<T*>(result.local().data), View(result.local(), "out").count, value);
    });
    return result;
  }

  Operand mean(const Operand& x, DType output) const {
    const Operand sum = accumulated(x, ReduceMode::sum, accumulator_for(output, true));
    if (!is_integer(output) || !sum_may_overflow(dtype_, length_)) {
      return converted(sum, output, length_);
    }
    const auto refine = [length = length_](auto total, auto estimate) {
      total.set(exact_mean(estimate.get(), total.get(), length));
    };
    for_each<true, int64_t, double>(refine, sum, mean(x, DType::float64));
    return converted(sum, output);
  }

  /// Over all the sharers. Nothing is narrowed or rounded until they have combined their parts.
  Operand accumulated(const Operand& x, ReduceMode mode, DType accumulator) const {
    if (is_empty_here_) return combined(identity(accumulator, mode), mode);
    const Operand partial = new_array(to_dlpack(accumulator), shape_);
    AxisSet axes;
    for (int64_t axis : axes_) axes.set(axis);
    cpu::reduce({View(x.local(), "x"), axes, mode, accumulator}, View(partial.local(), "out"),
                nullptr);
    return combined(partial, mode);
  }

  Operand combined(Operand partial, ReduceMode mode) const {
    for (int64_t axis : axes_) {
      if (!input_.distribution || input_.distribution->held(axis).step == 1) continue;
      Line(*input_.distribution, axis, purpose_)
          .allreduce(partial, mode == ReduceMode::sum_sqr ? ReduceMode::sum : mode);
    }
    return partial;
  }

  const Form& input_;
  std::string purpose_;
  DType dtype_;
  Extents shape_, axes_;
  int64_t length_ = 1;
  bool is_empty_here_ = false;
};

Operand widened(const Operand& x) {
  return converted(x, accumulator_for(computable(x.form().dtype), true));
}

/// The gradients of integers are integers, so their quotients truncate.
template <typename T>
void divide(const Operand& a, const Operand& b, const Operand& out) {
  (std::is_integral_v<T> ? div_trunc : div)(a.local(), b.local(), Output(out), 0);
}

/// Ties share the gradient equally.
template <typename T>
void extreme_gradient(const Folding& folding, ReduceMode mode, const Operand& x, const Operand& dy,
                      const Operand& dx) {
  const auto mark = [](auto out, auto item, auto y) {
    out.set(is_same_value(item.get(), y.get()) ? one<T>() : T{});
  };
  for_each<true, T, T, T>(mark, dx, x, folding.result(x, mode));
  const Operand share = widened(dy);
  divide<T>(share, folding.wide_sum(dx), share);
  const auto give = [](auto out, auto part) { out.set(is_zero(out.get()) ? T{} : part.get()); };
  for_each<true, T, T>(give, dx, converted(share, computable(element_type<T>())));
}

/// Turns each element of `x` into dy times the product of the others, of which some may be zero.
/// The whole product is a double, since it may be out of range where a gradient is not.
template <typename T>
void float_product_gradient(const Folding& folding, const Operand& x, const Operand& dy) {
  const Operand terms = new_array(element_type<double>(), x.form().shape);
  for_each<true, double, T>([](auto out, auto item) { out.set(item.get() == 0); }, terms, x);
  const Operand zeros = folding.result(terms, ReduceMode::sum, DType::float64);
  const auto nonzero = [](double value) { return value == 0 ? 1 : value; };
  for_each<true, double, T>([=](auto out, auto item) { out.set(nonzero(item.get())); }, terms, x);
  const auto give = [=](auto item, auto seed, auto count, auto product) {
    const bool vanishes = count.get() > (item.get() == 0);
    item.set(vanishes ? 0 : product.get() / nonzero(item.get()) * seed.get());
  };
  for_each<true, T, T, double, double>(give, x, dy, zeros,
                                       folding.result(terms, ReduceMode::product, DType::float64));
}

int64_t factors_of_two(int64_t value) { return value == 0 ? 64 : __builtin_ctzll(value); }

int64_t odd_part(int64_t value) { return value == 0 ? 1 : value >> factors_of_two(value); }

/// Modulo 2^64. The first guess has 3 right bits, and each of Newton's steps doubles them.
uint64_t inverse_of_odd(uint64_t odd) {
  uint64_t inverse = odd;
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  return inverse;
}

/// As above, for int64s. A product that has wrapped can be divided only by an odd number, so the
/// factors of two are counted apart.
void integer_product_gradient(const Folding& folding, const Operand& x, const Operand& dy) {
  const Operand terms = new_array(element_type<int64_t>(), x.form().shape);
  const auto folded = [&](ReduceMode mode, auto term) {
    for_each<true, int64_t, int64_t>([=](auto out, auto item) { out.set(term(item.get())); }, terms,
                                     x);
    return folding.result(terms, mode, DType::int64);
  };
  const Operand twos = folded(ReduceMode::sum, factors_of_two);
  const Operand odd_product = folded(ReduceMode::product, odd_part);
  const auto give = [](auto item, auto seed, auto count, auto product) {
    const int64_t shift = count.get() - factors_of_two(item.get());
    const uint64_t odd = inverse_of_odd(odd_part(item.get())) * product.get();
    item.set(shift >= 64 ? 0 : (odd << shift) * seed.get());
  };
  for_each<true, int64_t, int64_t, int64_t, int64_t>(give, x, dy, twos, odd_product);
}

template <typename T>
void product_gradient(const Folding& folding, const Operand& x, const Operand& dy,
                      const Operand& dx) {
  const Operand wide = widened(x);
  if constexpr (std::is_integral_v<T>) {
    integer_product_gradient(folding, wide, widened(dy));
  } else {
    float_product_gradient<Wide<T>>(folding, wide, widened(dy));
  }
  assign(dx, converted(wide, computable(element_type<T>())));
}

/// The parameters, and what needs no element type.
class ReduceRule {
 public:
  explicit ReduceRule(Parameters& parameters)
      : name(parameters.get<std::string>("mode", "sum")), mode(reduce_mode_named(name)) {
    if (const Parameter* axis = parameters.find("axis")) {
      const bool is_list = std::holds_alternative<Extents>(*axis);
      axes = is_list ? std::get<Extents>(*axis) : Extents{parameters.get<int64_t>("axis")};
    }
    keepdims = parameters.get<int64_t>("keepdims", 0);
    data_type = data_type_named(parameters.get<std::string>("data_type", "default"));
    if (data_type != DataType::automatic && data_type != DataType::as_input) {
      reject("Reduce takes the data_type 'default' or 'same'");
    }
  }

  DType output_dtype(DLDataType input) const {
    return Reduction(mode, axes, keepdims, data_type).output_dtype(computable(input));
  }

  /// A distributed result keeps both axes, to be a matrix.
  Form output_form(const Form& input) const {
    const Extents shape =
        Reduction(mode, axes, keepdims || input.distribution).output_shape(input.shape);
    const DLDataType dtype = to_dlpack(output_dtype(input.dtype));
    if (!input.distribution) return {dtype, shape};
    const Distribution& from = *input.distribution;
    return Form::matrix(dtype, Distribution(from.grid(), from.layout(), shape[0], shape[1]));
  }

  void forward(const Operand& x, const Operand& y) const {
    if (!x.form().distribution) return Reduction(mode, axes, keepdims).run(x.local(), Output(y));
    const Folding folding(x.form(), axes,
                          text("take the ", name, " in ", describe(y.form().dtype)));
    assign(y, folding.result(x, mode, computable(y.form().dtype)));
  }

  /// An output's gradient in a shape that broadcasts over this rank's part of the input.
  Operand spread(const Folding& folding, const Form& input, Operand dy) const {
    if (input.distribution) return BroadcastOperand(dy.form(), *input.distribution).values(dy);
    for (int64_t axis : keepdims ? Extents() : folding.axes()) dy = dy.with_axis(axis);
    return dy;
  }

  std::string name;
  ReduceMode mode;
  std::optional<Extents> axes;
  bool keepdims;
  DataType data_type;
};

/// `x`, `output_grad` and `dx` all have elements of type T.
template <typename T>
void differentiate(const ReduceRule& rule, const Operand& x, const Operand& output_grad,
                   const Operand& dx) {
  const Folding folding(x.form(), rule.axes, "differentiate the " + rule.name);
  const Operand dy = rule.spread(folding, x.form(), output_grad);
  switch (rule.mode) {
    case ReduceMode::sum:
      return assign(dx, dy);
    case ReduceMode::mean:
      return assign(dx, converted(widened(dy), computable(element_type<T>()), folding.length()));
    case ReduceMode::sum_sqr:
      mul(x.local(), dy.local(), Output(dx));
      return add(dx.local(), dx.local(), Output(dx));
    case ReduceMode::product:
      return product_gradient<T>(folding, x, dy, dx);
    default:
      return extreme_gradient<T>(folding, rule.mode, x, dy, dx);
  }
}

/// For narrower integers with an int64 result. The gradient is made in int64, and wraps to theirs.
void differentiate_widened(const ReduceRule& rule, const Operand& x, const Operand& output_grad,
                           const Operand& dx) {
  Form wide = x.form();
  wide.dtype = element_type<int64_t>();
  const Operand wide_x(wide), wide_dx(wide);
  assign(wide_x, widened(x));
  differentiate<int64_t>(rule, wide_x, output_grad, wide_dx);
  assign(dx, converted(wide_dx, computable(dx.form().dtype)));
}

template <typename T, typename Out>
class Reduce final : public Operator<T, Out, Device::cpu> {
  using Inputs = std::vector<TensorView<const T>>;

 public:
  explicit Reduce(const ReduceRule& rule) : rule_(rule) {}

 private:
  std::vector<Form> infer(const std::vector<Form>& inputs) const override {
    this->require_count(inputs, 1);
    return {rule_.output_form(inputs[0])};
  }

  void compute_forward(const Inputs& in, const std::vector<TensorView<Out>>& out) const override {
    rule_.forward(in[0], out[0]);
  }

  void compute_backward(const Inputs& in, const std::vector<TensorView<const Out>>& output_grads,
                        const std::vector<TensorView<T>>& grads) const override {
    if constexpr (std::is_same_v<T, Out>) {
      differentiate<T>(rule_, in[0], output_grads[0], grads[0]);
    } else if constexpr (std::is_integral_v<Out>) {
      differentiate_widened(rule_, in[0], output_grads[0], grads[0]);
    } else {
      reject<DTypeError>("a mean of integers has a backward pass only with data_type 'same'");
    }
  }

  ReduceRule rule_;
};

template <typename T>
struct ReduceMaker {
  static std::shared_ptr<AnyOperator> make(Parameters& parameters) {
    const ReduceRule rule(parameters);
    if constexpr (std::is_integral_v<T>) {
      const DType output = rule.output_dtype(element_type<T>());
      if (output == DType::int64) return shared(new Reduce<T, int64_t>(rule));
      if (output == DType::float64) return shared(new Reduce<T, double>(rule));
    }
    return shared(new Reduce<T, T>(rule));
  }
};

}  // namespace

const bool reduce_registered = register_makers<ReduceMaker>("Reduce");

}  // namespace ringops
