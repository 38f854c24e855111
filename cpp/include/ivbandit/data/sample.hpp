// The rows that a regression reads.
#pragma once

#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/data/row_store.hpp"

namespace ivbandit {

struct Sample {
  MatrixView X;                // (n, dx): every input of f.
  Span<double> y;              // (n)
  MatrixView Z;                // (n, dz): every exogenous variable, instruments and controls alike.
  Span<double> sample_weight;  // (n), or empty for ones. A weight of 2 acts as the row twice.

  Index size() const { return X.rows(); }
  double weight(Index i) const { return sample_weight.empty() ? 1 : sample_weight[i]; }
  double total_weight() const {
    return sample_weight.empty() ? static_cast<double>(size()) : detail::total(sample_weight);
  }
  Vector weight_vector() const;
  void require_same_columns(const Sample& more) const;
  Sample segment(Index first, Index count) const {
    return {X.middle_rows(first, count), y.segment(first, count), Z.middle_rows(first, count),
            sample_weight.empty() ? sample_weight : sample_weight.segment(first, count)};
  }
};

namespace detail {

void check_sample(const Sample& sample, double largest_x = kLargestValue,
                  double largest_z = kLargestValue);

// `columns` is 0 before the fit.
void check_fitted_points(MatrixView X, Index columns, double largest);

// A sample that owns its rows and grows.
class SampleStore {
 public:
  SampleStore() = default;
  SampleStore(Index x_columns, Index z_columns) : X_(x_columns), Z_(z_columns) {}

  Index size() const { return length(y_); }

  // Each of x and z comes in two parts, which are laid side by side.
  void add(Span<double> x, Span<double> more_x, double y, Span<double> z, Span<double> more_z) {
    X_.append(x, more_x);
    y_.push_back(y);
    Z_.append(z, more_z);
  }

  void add(const Sample& sample, Index i) {
    add(sample.X.row(i), {}, sample.y[i], sample.Z.row(i), {});
    weights_.push_back(sample.weight(i));
  }

  void clear();

  Sample view() const { return {X_.view(), y_, Z_.view(), weights_}; }

 private:
  friend struct Stored<SampleStore>;

  RowStore X_, Z_;
  std::vector<double> y_, weights_;
};

// `first` followed by `second`, copied into `store` only if there is a first.
Sample joined(const Sample& first, const Sample& second, SampleStore& store);

// At most `count` rows that have weight, spread over the sample.
SampleStore spread_rows_of(const Sample& sample, Index count);

// Every row of a stream until there are more than kCap, and after that a fair share of them.
class KeptRows {
 public:
  static constexpr Index kCap = 16'384;  // Enough for tuning, the jackknife and standard errors.

  KeptRows() = default;
  KeptRows(Index x_columns, Index z_columns) : rows_(x_columns, z_columns) {}

  Sample view() const { return rows_.view(); }
  Index seen() const { return seen_; }
  bool complete() const { return seen_ <= kCap; }

  void add(const Sample& sample);

  // Counts rows of which those kept are a fair share already. It must not be complete.
  void skip(Index count) {
    seen_ += count;
    while (seen_ / stride_ > kCap) stride_ *= 2;
  }

 private:
  friend struct Stored<KeptRows>;

  SampleStore rows_;
  Index seen_ = 0;
  Index stride_ = 1;  // One row is kept for this many seen.
};

// Tuning picks rows by their places. So it gets them in an order that depends on their values
// alone, with a row of whole weight w written w times. Where they are many, the picks hardly
// matter, and the sample is returned as it is.
Sample in_standard_order(const Sample& sample, SampleStore& store);

}  // namespace detail
}  // namespace ivbandit
