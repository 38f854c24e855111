// The array types that the whole library shares.
#pragma once

#include <Eigen/Core>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

#include "ivbandit/base/linkage.hpp"

namespace ivbandit {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Inside the library a block of points is column-major, so that loops vectorise across points.
using MatrixIn = Eigen::Ref<const Matrix>;
using MatrixOut = Eigen::Ref<Matrix>;
using VectorIn = Eigen::Ref<const Vector>;
using VectorOut = Eigen::Ref<Vector>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// A borrowed run of values. The owner must outlive it.
template <typename T>
class Span {
 public:
  Span() = default;
  Span(const T* data, Index size) : data_(data), size_(size) {}
  Span(const std::vector<T>& values) : Span(values.data(), static_cast<Index>(values.size())) {}
  Span(const Eigen::Matrix<T, Eigen::Dynamic, 1>& values) : Span(values.data(), values.size()) {}

  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T& operator[](Index i) const { return data_[i]; }
  Span segment(Index first, Index count) const { return {data_ + first, count}; }
  Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>> vector() const { return {data_, size_}; }

 private:
  const T* data_ = nullptr;
  Index size_ = 0;
};

namespace detail {

// Several times quicker than comparing numbers. It tells 0 from -0, which costs a cache a miss.
inline bool same_bits(Span<double> a, Span<double> b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(a.begin(), b.begin(), a.size() * sizeof(double)) == 0);
}

}  // namespace detail

// A borrowed, contiguous, row-major table with one point a row. A vector is a single row.
class MatrixView {
 public:
  MatrixView() = default;
  MatrixView(const double* data, Index rows, Index cols) : data_(data), rows_(rows), cols_(cols) {}
  MatrixView(const RowMatrix& table) : MatrixView(table.data(), table.rows(), table.cols()) {}
  MatrixView(Span<double> row) : MatrixView(row.begin(), 1, row.size()) {}
  MatrixView(const Vector& row) : MatrixView(Span<double>(row)) {}
  MatrixView(const std::vector<double>& row) : MatrixView(Span<double>(row)) {}

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  bool empty() const { return rows_ == 0 || cols_ == 0; }
  double operator()(Index i, Index j) const { return data_[i * cols_ + j]; }
  Span<double> row(Index i) const { return {data_ + i * cols_, cols_}; }
  Span<double> values() const { return {data_, rows_ * cols_}; }
  Eigen::Map<const RowMatrix> matrix() const { return {data_, rows_, cols_}; }
  MatrixView middle_rows(Index first, Index count) const {
    return {data_ + first * cols_, count, cols_};
  }

 private:
  const double* data_ = nullptr;
  Index rows_ = 0;
  Index cols_ = 0;
};

namespace detail {

// How a type is saved. Only the folder `saving` defines these; a class names its own as a friend.
template <typename T>
struct Stored;

template <typename Container>
Index length(const Container& items) {
  return static_cast<Index>(items.size());
}

// Several times quicker than Matrix::Zero, whose loop compilers do not turn into this call.
Matrix zeros(Index rows, Index cols);

// Summed in order. Eigen's sum would depend on how the borrowed memory is aligned.
inline double total(Span<double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// Infinity if no entry is positive.
double least_positive(const Vector& values);

// `count` of the rows, evenly spread, or all of them when there are no more than that.
std::vector<Index> spread_rows(Index rows, Index count);

// The rows, dealt out like cards into as few parts as have at most `most` each. So each part is
// like the whole, however the rows were sorted.
std::vector<std::vector<Index>> dealt_rows(Index rows, Index most);

// Those rows of X.
Matrix spread_sample(MatrixView X, Index count);

}  // namespace detail
}  // namespace ivbandit
