// A user's own operator, and the built-in ones on distributed matrices, with threads as ranks.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "ringops/ringops.h"

namespace {

using namespace ringops;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(1);
}

/// Multiplies a matrix by the parameter `factor`.
template <typename T>
class Scale : public Operator<T, T, Device::cpu> {
  using Inputs = std::vector<TensorView<const T>>;
  using Results = std::vector<TensorView<T>>;

 public:
  explicit Scale(Parameters& parameters) : factor_(parameters.get<double>("factor", 1)) {}

 private:
  void compute_forward(const Inputs& x, const Results& y) const override {
    const Extents shape = x[0].form().local_shape();
    for (int64_t j = 0; j < shape[1]; ++j) {
      for (int64_t i = 0; i < shape[0]; ++i) y[0](i, j) = factor_ * x[0](i, j);
    }
  }

  void compute_backward(const Inputs&, const Inputs& dy, const Results& dx) const override {
    compute_forward(dy, dx);
  }

  T factor_;
};

const bool registered = register_operator<Scale<float>, Scale<double>>("Scale");

using Modulus = Operator<std::complex<float>, float, Device::cuda>;
static_assert(std::is_same_v<InputValueType<Modulus>, std::complex<float>>);
static_assert(std::is_same_v<OutputValueType<Modulus>, float>);
static_assert(kOperatorDevice<Modulus> == Device::cuda);
static_assert(
    std::is_same_v<BaseOperatorType<Scale<double>>, Operator<double, double, Device::cpu>>);
static_assert(
    std::is_same_v<OutputDataParallelMatrixType<Modulus>, DistMatrix<float, Layout::star_vc>>);
static_assert(std::is_same_v<InputModelParallelMatrixType<Modulus>,
                             DistMatrix<std::complex<float>, Layout::mc_mr>>);
static_assert(std::is_same_v<OutputTensorType<Modulus>, TensorView<float, Device::cuda>>);
static_assert(std::is_same_v<InputConstTensorType<Scale<float>>, TensorView<const float>>);

void check(const Grid& grid, int64_t height, int64_t width) {
  using Dealt = InputModelParallelMatrixType<Scale<double>>;
  using Whole = DistMatrix<double, Layout::star_star>;
  InputDataParallelMatrixType<Scale<double>> samples(grid, height, width);
  samples.fill([](int64_t i, int64_t j) { return 10 * i + j + 1; });
  Dealt x(samples), y(grid, height, width), dx(grid, height, width), peaks(grid, height, 1);
  Dealt d_peaks(grid, height, 1);

  create_operator("Scale", "float64", {{"factor", 2.0}})->forward({x.view()}, {y.view()});
  const auto max = create_operator("Reduce", "float64", {{"mode", "max"}, {"axis", int64_t(1)}});
  max->forward({y.view()}, {peaks.view()});
  create_operator("Mul", "float64")
      ->backward({x.view(), peaks.view()}, {x.view()}, {dx.view(), d_peaks.view()});
  max->backward({y.view()}, {d_peaks.view()}, {dx.view()});

  const Whole whole_peaks(peaks), whole_dx(dx);
  for (int64_t i = 0; i < height; ++i) {
    double squares = 0;
    for (int64_t j = 0; j < width; ++j) squares += (10 * i + j + 1) * (10 * i + j + 1);
    require(whole_peaks.view()(i, 0) == 2 * (10 * i + width), "each row's maximum");
    for (int64_t j = 0; j < width; ++j) {
      require(whole_dx.view()(i, j) == (j == width - 1 ? squares : 0), "its gradient");
    }
  }
}

}  // namespace

int main() {
  require(registered, "registration");
  for (int size : {1, 2, 4, 6}) {
    std::string folder = std::filesystem::temp_directory_path() / "check-operators-XXXXXX";
    require(mkdtemp(folder.data()), "a temporary folder");
    std::vector<std::thread> threads;
    for (int rank = 0; rank < size; ++rank) {
      threads.emplace_back([=] {
        const Grid grid(join_at("file://" + folder,
                                {rank, size, std::chrono::seconds(60), Links::tcp, "", ""}));
        for (int64_t height : {0, 1, 5, 40}) check(grid, height, height % 7 + 1);
      });
    }
    for (std::thread& thread : threads) thread.join();
    std::filesystem::remove(folder);
  }
}
