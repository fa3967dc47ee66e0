// A numerical library on Eigen, and classes under `array` rules.
#pragma once
#include <Eigen/Core>
#include <complex>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using AnyStrides = Eigen::Ref<Eigen::MatrixXd, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;
using Point = Eigen::Vector3d;

inline uintptr_t last_address = 0;

inline Point doubled(const Point& point) { return 2 * point; }
inline int axes(const Eigen::Vector2d&) { return 2; }
inline int axes(const Eigen::Vector3d&) { return 3; }
inline int axes(const Eigen::Vector3i&) { return -3; }
inline Eigen::MatrixXd echo(Eigen::MatrixXd matrix) { return matrix; }
inline RowMatrix echo_rows(const RowMatrix& matrix) { return matrix; }
inline Eigen::Matrix<float, 2, 3> echo_fixed(const Eigen::Matrix<float, 2, 3>& matrix) { return matrix; }
inline Eigen::ArrayXcd conjugated(const Eigen::ArrayXcd& values) { return values.conjugate(); }
inline Eigen::Matrix<int8_t, Eigen::Dynamic, 1> echo_small(Eigen::Matrix<int8_t, Eigen::Dynamic, 1> v) { return v; }
inline long bounded(const Eigen::Matrix<double, Eigen::Dynamic, 1, 0, 4, 1>& v) { return v.size(); }
inline Eigen::VectorXd ramp(int count) {
  Eigen::VectorXd made = Eigen::VectorXd::LinSpaced(count, 0, count - 1);
  last_address = uintptr_t(made.data());
  return made;
}

inline double corner(const Eigen::Ref<const Eigen::MatrixXd>& matrix) {
  last_address = uintptr_t(matrix.data());
  return matrix(0, matrix.cols() - 1);
}
inline double last_of(Eigen::Map<const Eigen::VectorXd> vector) {
  last_address = uintptr_t(vector.data());
  return vector(vector.size() - 1);
}
inline void mark(Eigen::Ref<Eigen::MatrixXd> matrix) { matrix(0, 1) = -1; }
inline void mark_rows(Eigen::Ref<RowMatrix> matrix) { matrix(0, 1) = -1; }
inline void mark_any(AnyStrides matrix) { matrix(0, 1) = -1; }
inline void mark_mapped(Eigen::Map<Eigen::MatrixXd>& matrix) { matrix(0, 1) = -1; }
inline void negate(Eigen::Ref<Eigen::VectorXd> vector) { vector = -vector; }
inline void normalise(Point& point) { point.normalize(); }
inline void append(Eigen::VectorXd& vector, double value) {
  vector.conservativeResize(vector.size() + 1);
  vector(vector.size() - 1) = value;
}
inline Eigen::Ref<const Eigen::VectorXd> tail(Eigen::Ref<const Eigen::VectorXd> vector) {
  return vector.tail(2);
}
inline Eigen::Ref<const Eigen::VectorXd> computed(const Eigen::VectorXd& vector) { return vector * 3; }

inline std::vector<Point> corners(const std::map<int, Point>& points) {
  std::vector<Point> all;
  for (auto& each : points) all.push_back(each.second);
  return all;
}
inline std::optional<Eigen::VectorXd> maybe(const std::optional<Eigen::VectorXd>& v) { return v; }

struct Residual {
  virtual ~Residual() = default;
  virtual void evaluate(Eigen::VectorXd& values, Eigen::MatrixXd* jacobian) = 0;
};
inline Eigen::MatrixXd linearised(Residual& residual, bool with_jacobian) {
  Eigen::VectorXd values = Eigen::VectorXd::Ones(2);
  Eigen::MatrixXd jacobian;
  residual.evaluate(values, with_jacobian ? &jacobian : nullptr);
  return with_jacobian ? Eigen::MatrixXd(jacobian * values) : Eigen::MatrixXd(values);
}

template <class Derived>
double doubled_sum(const Eigen::MatrixBase<Derived>& values) { return 2 * values.sum(); }

inline Eigen::VectorXd descend(
    const std::function<double(const Eigen::VectorXd&, Eigen::Ref<Eigen::VectorXd>)>& objective,
    Eigen::VectorXd x) {
  Eigen::VectorXd gradient = Eigen::VectorXd::Zero(x.size());
  objective(x, gradient);
  return x - gradient;
}
inline Point twice(const std::function<Point(Point)>& step, Point start) { return step(step(start)); }

inline int models = 0;
inline int alive() { return models; }

struct Model {
  Model() { models++; }
  ~Model() { models--; }
  Eigen::MatrixXd weights = Eigen::MatrixXd::Identity(2, 3);
  Point origin = Point(1, 2, 3);
  std::vector<double> history{1, 2};
  std::vector<Point> path{Point(7, 8, 9)};

  const Eigen::MatrixXd& read() const { return weights; }
  Eigen::MatrixXd& write() { return weights; }
  const Eigen::MatrixXd* find(bool found) const { return found ? &weights : nullptr; }
  Eigen::Map<Eigen::VectorXd> column(int place) { return {&weights(0, place), weights.rows()}; }
  auto row(int place) { return weights.row(place); }
  auto turned() const { return weights.transpose(); }
  auto tripled() const { return weights * 3; }
  Point& stop(int place) { return path.at(place); }
  void train(int size) { weights = Eigen::MatrixXd::Constant(size, size, 5); }
  void extend(int size) { weights.conservativeResize(2, size), history.resize(size), path.resize(size); }
  const Model& frozen() const { return *this; }
  void visit(const std::function<void(const Model&)>& visitor) const { visitor(Model()); }
};

struct Heading : Point {
  Heading() : Point(0, 3, 4) {}
};

// `arrays = "numpy"`.
inline std::vector<double> series(int count) {
  std::vector<double> made(count, 1.5);
  last_address = uintptr_t(made.data());
  return made;
}
inline std::array<int16_t, 3> triple() { return {1, 2, 3}; }
inline std::vector<std::vector<float>> ragged() { return {{1}, {2, 3}}; }
inline std::vector<bool> bits() { return {true, false}; }
inline std::map<std::vector<int>, int> keyed() { return {{{1, 2}, 3}}; }

// It owns its pixels, so `make` copies.
class Image {
 public:
  Image(int rows, int cols) : rows_(rows), cols_(cols), pixels_(rows * cols) {}
  Image(int rows, int cols, const float* from) : rows_(rows), cols_(cols), pixels_(from, from + rows * cols) {}
  int rows() const { return rows_; }
  int cols() const { return cols_; }
  float* data() { return pixels_.data(); }
  float at(int row, int col) const { return pixels_[row * cols_ + col]; }
  void enlarge() { *this = Image(rows_ * 50, cols_ * 50); }
  const Image& frozen() const { return *this; }

 private:
  int rows_, cols_;
  std::vector<float> pixels_;
};

inline float top_right(const Image& image) { return image.at(0, image.cols() - 1); }
inline void brighten(Image& image) { image.data()[0] += 1; }
inline void enlarge(Image& image) { image.enlarge(); }

// It may view memory, and learns its element type at run time.
#define GRID_BYTE 10
#define GRID_REAL 20
#define GRID_OTHER 30
struct Grid {
  Grid(int rows, int cols, int depth, void* data, size_t step) : rows(rows), cols(cols), depth(depth), data(data), step(step) {}
  Grid(int rows, int cols, int depth) : Grid(rows, cols, depth, nullptr, cols * 8) {
    data = (own = std::make_shared<std::vector<double>>(rows * cols))->data();
  }
  int rows, cols, depth;
  void* data;
  size_t step;
  std::shared_ptr<std::vector<double>> own;

  double get(int row, int col) const {
    char* line = static_cast<char*>(data) + row * step;
    return depth == GRID_BYTE ? uint8_t(line[col]) : reinterpret_cast<double*>(line)[col];
  }
};

struct Input {
  Input(const Grid& grid) : grid(&grid) {}
  const Grid* grid;
};
struct Output {
  Output(Grid& grid) : grid(&grid) {}
  Output(const Grid& grid) : grid(&grid) {}
  const Grid* grid;
};
inline double bottom_right(const Input& in) { return in.grid->get(in.grid->rows - 1, in.grid->cols - 1); }
inline void set_first(const Output& out, double value) { *static_cast<double*>(out.grid->data) = value; }

// It has any number of axes, and shares its memory's owner.
struct Tensor {
  std::vector<long> sizes, steps;
  double* first;
  std::shared_ptr<const volatile void> storage;
};
inline std::vector<Tensor> stored;
inline void store(Tensor tensor) { stored = {tensor}; }
inline double first_stored() { return *stored[0].first; }
inline void forget() { stored.clear(); }

// It counts references to its memory, in which only rows may have gaps.
struct Rows {
  Rows(long rows, long cols, long step, double* first, std::shared_ptr<void> owner)
      : rows(rows), cols(cols), step(step), first(owner, first) {}
  long rows, cols, step;
  std::shared_ptr<double> first;
};
inline Rows same_rows(Rows rows) { return rows; }
inline void set_in_rows(Rows rows) { rows.first.get()[1] = 7; }
inline void set_in_grid(Grid grid) { static_cast<double*>(grid.data)[1] = 7; }
inline void set_beside(Rows, Grid, double* other) { *other = 7; }
struct Stack {
  size_t count;
};
inline size_t layers(std::variant<Rows, Stack> given) { return given.index() ? std::get<1>(given).count : 1; }

inline double real_sum(const double (*pairs)[2], int count) {
  return count ? pairs[count - 1][0] + real_sum(pairs, count - 1) : 0;
}
