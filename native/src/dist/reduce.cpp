// Reduce. Each rank reduces its block, and the ranks that share a reduced axis combine the results.
#include <algorithm>

#include "core/dtypes.h"
#include "cpu/kernels.h"
#include "dist/builtin.h"
#include "dist/line.h"
#include "dist/numbers.h"
#include "dist/operands.h"
#include "dist/stretch.h"

#include "ringops/ops.h"

namespace ringops {
namespace {

/// Counts and the sums behind a mean are held in this.
template <typename T>
using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, Computed<T>>;

/// `from` owns its elements, so they are dense. Narrowing divides by `divisor`.
Operand converted(const Operand& from, DType to, int64_t divisor = 1) {
  const Operand result = new_array(to_dlpack(to), from.form().shape);
  const View source(from.local(), "x"), target(result.local(), "out");
  cpu::kernels().convert(to, computable(source.dtype))(target.data, source.data, source.count,
                                                       divisor);
  return result;
}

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

  /// In the input's type.
  Operand result(const Operand& x, ReduceMode mode) const {
    if (mode == ReduceMode::mean) return converted(wide_sum(x), dtype_, length_);
    const Operand partial = combined(local(x, mode), mode);
    return same_type(partial.form().dtype, input_.dtype) ? partial : converted(partial, dtype_);
  }

  /// In its Wide type.
  Operand wide_sum(const Operand& x) const {
    if (!is_integer(dtype_)) return combined(local(x, ReduceMode::sum), ReduceMode::sum);
    const Operand sum = identity(DType::int64, ReduceMode::sum);
    visit_dtype(dtype_, [&](auto tag) {
      using T = typename decltype(tag)::type;
      if constexpr (std::is_integral_v<T>) {
        for_each<false, T, uint64_t>(
            [](auto item, auto total) { total.set(total.get() + item.get()); }, x, sum);
      }
    });
    return combined(sum, ReduceMode::sum);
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

  /// 16-bit floats are rounded only once the ranks have combined their parts.
  Operand local(const Operand& x, ReduceMode mode) const {
    const bool is_half = dtype_ == DType::float16 || dtype_ == DType::bfloat16;
    const DType held = is_half ? DType::float32 : dtype_;
    if (is_empty_here_) return identity(held, mode);
    const Operand result = new_array(to_dlpack(held), shape_);
    Reduction(mode, axes_, true, is_half ? DataType::float_o32xc32 : DataType::as_input)
        .run(x.local(), Output(result));
    return result;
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
  const Operand dense = new_array(x.form().dtype, x.form().local_shape());
  assign(dense, x);
  const DType dtype = computable(x.form().dtype), wide = accumulator_for(dtype, true);
  return wide == dtype ? dense : converted(dense, wide);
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
  div(share.local(), folding.wide_sum(dx).local(), Output(share));
  const auto give = [](auto out, auto part) { out.set(is_zero(out.get()) ? T{} : part.get()); };
  for_each<true, T, T>(give, dx, converted(share, computable(element_type<T>())));
}

/// dy times the product of the other elements, of which some may be zero.
template <typename T>
void product_gradient(const Folding& folding, const Operand& x, const Operand& dy,
                      const Operand& dx) {
  for_each<true, T, T>([](auto out, auto item) { out.set(is_zero(item.get()) ? one<T>() : T{}); },
                       dx, x);
  const Operand zeros = folding.wide_sum(dx);
  for_each<true, T, T>(
      [](auto out, auto item) { out.set(is_zero(item.get()) ? one<T>() : item.get()); }, dx, x);
  const Operand product = folding.result(dx, ReduceMode::product);
  div(product.local(), dx.local(), Output(dx));
  mul(dx.local(), dy.local(), Output(dx));
  const auto clear = [](auto out, auto item, auto count) {
    if (count.get() > is_zero(item.get())) out.set(T{});
  };
  for_each<true, T, T, Wide<T>>(clear, dx, x, zeros);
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
  }

  /// A distributed result keeps both axes, to be a matrix.
  Form output_form(const Form& input) const {
    const Extents shape =
        Reduction(mode, axes, keepdims || input.distribution).output_shape(input.shape);
    if (!input.distribution) return {input.dtype, shape};
    const Distribution& from = *input.distribution;
    return Form::matrix(input.dtype, Distribution(from.grid(), from.layout(), shape[0], shape[1]));
  }

  void forward(const Operand& x, const Operand& y) const {
    if (!x.form().distribution) return Reduction(mode, axes, keepdims).run(x.local(), Output(y));
    assign(y, Folding(x.form(), axes, "take the " + name).result(x, mode));
  }

  /// An output's gradient in a shape that broadcasts over this rank's part of the input.
  Operand spread(const Folding& folding, const Form& input, Operand dy) const {
    if (input.distribution) return Stretch(dy.form(), *input.distribution).values(dy);
    for (int64_t axis : keepdims ? Extents() : folding.axes()) dy = dy.with_axis(axis);
    return dy;
  }

  std::string name;
  ReduceMode mode;
  std::optional<Extents> axes;
  bool keepdims;
};

template <typename T>
class Reduce final : public Operator<T, T, Device::cpu> {
  using Inputs = std::vector<TensorView<const T>>;
  using Results = std::vector<TensorView<T>>;

 public:
  explicit Reduce(Parameters& parameters) : rule_(parameters) {}

 private:
  std::vector<Form> infer(const std::vector<Form>& inputs) const override {
    this->require_count(inputs, 1);
    return {rule_.output_form(inputs[0])};
  }

  void compute_forward(const Inputs& in, const Results& out) const override {
    rule_.forward(in[0], out[0]);
  }

  void compute_backward(const Inputs& in, const Inputs& output_grads,
                        const Results& grads) const override {
    const Operand &x = in[0], &dx = grads[0];
    const Folding folding(x.form(), rule_.axes, "differentiate the " + rule_.name);
    const Operand dy = rule_.spread(folding, x.form(), output_grads[0]);
    switch (rule_.mode) {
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
        return extreme_gradient<T>(folding, rule_.mode, x, dy, dx);
    }
  }

  ReduceRule rule_;
};

}  // namespace

const bool reduce_registered = register_for_each_dtype<Reduce>("Reduce");

}  // namespace ringops
