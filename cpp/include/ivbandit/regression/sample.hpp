// The rows that a regression reads.
#pragma once

#include <vector>

#include "ivbandit/base/checks.hpp"

namespace ivbandit {

struct Sample {
  MatrixView X;          // (n, dx): every input of f.
  Span<double> y;        // (n)
  MatrixView Z;          // (n, dz): every exogenous variable, instruments and controls alike.
  Span<double> weights;  // (n), or empty for ones. A weight of 2 acts as the row twice.

  Index size() const { return X.rows(); }
  double weight(Index i) const { return weights.empty() ? 1 : weights[i]; }
  double total_weight() const {
    return weights.empty() ? static_cast<double>(size()) : detail::total(weights);
  }
  Vector weight_vector() const {
    return weights.empty() ? Vector(Vector::Ones(size())) : Vector(weights.vector());
  }
  Sample segment(Index first, Index count) const {
    return {X.middle_rows(first, count), y.segment(first, count), Z.middle_rows(first, count),
            weights.empty() ? weights : weights.segment(first, count)};
  }
};

namespace detail {

inline void check_sample(const Sample& sample, double largest_x = kLargestValue,
                         double largest_z = kLargestValue) {
  const Index n = sample.size();
  require(n > 0, "X has no rows");
  require(sample.y.size() == n, "X has ", n, " rows but y has ", sample.y.size());
  require(sample.Z.rows() == n, "X has ", n, " rows but Z has ", sample.Z.rows());
  require(sample.weights.empty() || sample.weights.size() == n, "X has ", n,
          " rows but sample_weight has ", sample.weights.size());
  require_finite(sample.X, "X", largest_x);
  require_finite(sample.y, "y");
  require_finite(sample.Z, "Z", largest_z);
  require_finite(sample.weights, "sample_weight");
  for (Index i = 0; i < sample.weights.size(); ++i) {
    require(sample.weights[i] >= 0, "sample_weight is negative at position ", i);
  }
  require(sample.total_weight() > 0, "sample_weight is 0 for every row");
}

// A sample that owns its rows and grows.
class SampleStore {
 public:
  SampleStore() = default;
  SampleStore(Index x_columns, Index z_columns) : x_columns_(x_columns), z_columns_(z_columns) {}

  Index size() const { return length(y_); }

  // Each of x and z comes in two parts, which are laid side by side.
  void add(Span<double> x, Span<double> more_x, double y, Span<double> z, Span<double> more_z) {
    append(X_, x);
    append(X_, more_x);
    y_.push_back(y);
    append(Z_, z);
    append(Z_, more_z);
  }

  void clear() {
    X_.clear();
    y_.clear();
    Z_.clear();
    weights_.clear();
  }

  Sample view() const {
    return {{X_.data(), size(), x_columns_}, y_, {Z_.data(), size(), z_columns_}, weights_};
  }

 private:
  static void append(std::vector<double>& to, Span<double> values) {
    for (const double value : values) to.push_back(value);
  }

  Index x_columns_ = 0;
  Index z_columns_ = 0;
  std::vector<double> X_, y_, Z_, weights_;
};

}  // namespace detail
}  // namespace ivbandit
