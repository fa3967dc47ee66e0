// Allgather and Allreduce, of each rank's own arrays. A gradient is that of the sum of the ranks'
// losses.
#include "core/dtypes.h"
#include "core/text.h"
#include "dist/agreement.h"
#include "dist/builtin.h"
#include "dist/operands.h"
#include "ringops/collectives.h"
#include "ringops/errors.h"

namespace ringops {
namespace {

void require_arrays(const std::vector<Form>& inputs) {
  if (inputs.empty()) reject("got 0 inputs; expected at least 1");
  for (const Form& input : inputs) {
    if (input.distribution)
      reject("this operator takes each rank's own arrays: pass a matrix's .local");
  }
}

/// K inputs of one shape give one output, of shape (size, K, *shape).
Form gathered_form(const std::vector<Form>& inputs, int size) {
  require_arrays(inputs);
  const Form& first = inputs[0];
  for (const Form& input : inputs) {
    if (!same_type(input.dtype, first.dtype))
      reject<DTypeError>("the inputs have dtypes ", describe(first.dtype), " and ",
                         describe(input.dtype));
    if (input.shape != first.shape)
      reject("the inputs have shapes ", describe(Shape(first.shape)), " and ",
             describe(Shape(input.shape)));
  }
  Extents shape = {size, int64_t(inputs.size())};
  shape.insert(shape.end(), first.shape.begin(), first.shape.end());
  return {first.dtype, shape};
}

void scatter_gradient(Context& group, const Operand& gathered, const std::vector<Operand>& grads,
                      Algorithm algorithm) {
  Extents shape = gathered.form().shape;
  shape[0] = 1;
  const Operand sums =
      new_array(gathered.form().dtype, {shape.rbegin(), shape.rend()}).transposed();
  reduce_scatter(group, gathered.local(), Output(sums), ReduceOp::sum, algorithm);
  for (int64_t place = 0; place < shape[1]; ++place)
    assign(grads[place], sums.part(1, {place, 1, 1}));
}

template <typename T>
class Collective : public Operator<T, T, Device::cpu> {
 protected:
  using Inputs = std::vector<TensorView<const T>>;
  using Results = std::vector<TensorView<T>>;

  explicit Collective(Parameters& parameters)
      : group_(parameters.get<std::shared_ptr<Context>>("group")) {
    if (!group_) reject("the parameter 'group' is null");
  }

  std::shared_ptr<Context> group_;
};

template <typename T, Algorithm A>
class Allgather final : public Collective<T> {
  using typename Collective<T>::Inputs;
  using typename Collective<T>::Results;

 public:
  explicit Allgather(Parameters& parameters) : Collective<T>(parameters) {}

 private:
  // The inputs' own dtype decides what is moved, whichever this was created for.
  void check_type(DLDataType input) const override { computable(input); }

  std::vector<Form> infer(const std::vector<Form>& inputs) const override {
    return {gathered_form(inputs, this->group_->size())};
  }

  void compute_forward(const Inputs& in, const Results& out) const override {
    require_agreement(*this->group_, "run Allgather");
    allgather_many(*this->group_, tensors_of(in), Output(out[0]), A);
  }

  void compute_backward(const Inputs&, const Inputs& dy, const Results& grads) const override {
    require_agreement(*this->group_, "differentiate Allgather");
    scatter_gradient(*this->group_, dy[0], {grads.begin(), grads.end()}, A);
  }
};

template <typename T, Algorithm A>
class Allreduce final : public Collective<T> {
  using typename Collective<T>::Inputs;
  using typename Collective<T>::Results;

 public:
  explicit Allreduce(Parameters& parameters)
      : Collective<T>(parameters), op_(reduce_op_named(parameters.get<std::string>("op", "sum"))) {}

 private:
  std::vector<Form> infer(const std::vector<Form>& inputs) const override {
    require_arrays(inputs);
    return inputs;
  }

  void compute_forward(const Inputs& in, const Results& out) const override {
    require_agreement(*this->group_, text("run Allreduce on ", in.size(), " inputs"));
    for (size_t place = 0; place < in.size(); ++place) {
      if (!same_elements(View(out[place].local(), "out"), View(in[place].local(), "x")))
        assign(out[place], in[place]);
      allreduce(*this->group_, Output(out[place]), op_, A);
    }
  }

  void compute_backward(const Inputs&, const Inputs& dy, const Results& grads) const override {
    if (op_ != ReduceOp::sum && op_ != ReduceOp::mean)
      reject("Allreduce has a gradient only for the ops 'sum' and 'mean'");
    compute_forward(dy, grads);
  }

  ReduceOp op_;
};

template <Algorithm A>
struct Engine {
  template <typename T>
  using Gather = Allgather<T, A>;
  template <typename T>
  using Reduce = Allreduce<T, A>;

  static bool add(const std::string& engine) {
    return register_for_each_dtype<Gather>("Allgather", engine) &&
           register_for_each_dtype<Reduce>("Allreduce", engine);
  }
};

}  // namespace

const bool collectives_registered =
    Engine<Algorithm::automatic>::add("") && Engine<Algorithm::ring>::add("ring");

}  // namespace ringops
