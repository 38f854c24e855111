// The rows that a regression reads.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/hash.hpp"
#include "ivbandit/base/limits.hpp"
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
  Vector weight_vector() const {
    return sample_weight.empty() ? Vector(Vector::Ones(size())) : Vector(sample_weight.vector());
  }
  void require_same_columns(const Sample& more) const {
    detail::require(more.X.cols() == X.cols(), "X has ", more.X.cols(),
                    " columns, but earlier rows had ", X.cols());
    detail::require(more.Z.cols() == Z.cols(), "Z has ", more.Z.cols(),
                    " columns, but earlier rows had ", Z.cols());
  }
  Sample segment(Index first, Index count) const {
    return {X.middle_rows(first, count), y.segment(first, count), Z.middle_rows(first, count),
            sample_weight.empty() ? sample_weight : sample_weight.segment(first, count)};
  }
};

namespace detail {

inline void check_sample(const Sample& sample, double largest_x = kLargestValue,
                         double largest_z = kLargestValue) {
  const Index n = sample.size();
  require(n > 0, "X has no rows");
  require(sample.X.cols() > 0 && sample.Z.cols() > 0, "X and Z each need at least one column");
  require(sample.y.size() == n, "X has ", n, " rows but y has ", sample.y.size());
  require(sample.Z.rows() == n, "X has ", n, " rows but Z has ", sample.Z.rows());
  require(sample.sample_weight.empty() || sample.sample_weight.size() == n, "X has ", n,
          " rows but sample_weight has ", sample.sample_weight.size());
  require_finite(sample.X, "X", largest_x);
  require_finite(sample.y, "y");
  require_finite(sample.Z, "Z", largest_z);
  require_finite(sample.sample_weight, "sample_weight");
  for (Index i = 0; i < sample.sample_weight.size(); ++i) {
    require(sample.sample_weight[i] >= 0, "sample_weight is negative at position ", i);
  }
  require(sample.total_weight() > 0, "sample_weight is 0 for every row");
}

// `columns` is 0 before the fit.
inline void check_fitted_points(MatrixView X, Index columns, double largest) {
  require(columns > 0, "the model has not been fitted");
  require(X.cols() == columns, "the model was fitted on ", columns, " columns but X has ",
          X.cols());
  require_finite(X, "X", largest);
}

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

  void clear() {
    X_.clear();
    y_.clear();
    Z_.clear();
    weights_.clear();
  }

  Sample view() const { return {X_.view(), y_, Z_.view(), weights_}; }

 private:
  friend struct Stored<SampleStore>;

  RowStore X_, Z_;
  std::vector<double> y_, weights_;
};

// `first` followed by `second`, copied into `store` only if there is a first.
inline Sample joined(const Sample& first, const Sample& second, SampleStore& store) {
  if (first.size() == 0) return second;
  for (const Sample& part : {first, second}) {
    for (Index i = 0; i < part.size(); ++i) store.add(part, i);
  }
  return store.view();
}

// At most `count` rows that have weight, spread over the sample.
inline SampleStore spread_rows_of(const Sample& sample, Index count) {
  std::vector<Index> weighted;
  for (Index i = 0; i < sample.size(); ++i) {
    if (sample.weight(i) > 0) weighted.push_back(i);
  }
  SampleStore result(sample.X.cols(), sample.Z.cols());
  for (const Index pick : spread_rows(length(weighted), count)) result.add(sample, weighted[pick]);
  return result;
}

// Every row of a stream until there are more than kCap, and after that a fair share of them.
class KeptRows {
 public:
  static constexpr Index kCap = 16'384;  // Enough for tuning, the jackknife and standard errors.

  KeptRows() = default;
  KeptRows(Index x_columns, Index z_columns) : rows_(x_columns, z_columns) {}

  Sample view() const { return rows_.view(); }
  Index seen() const { return seen_; }
  bool complete() const { return seen_ <= kCap; }

  void add(const Sample& sample) {
    const Index before = seen_;
    seen_ += sample.size();
    while (!complete() && seen_ / stride_ > kCap) {
      const Sample old = view();
      SampleStore half(old.X.cols(), old.Z.cols());
      for (const Index pick : spread_rows(old.size(), old.size() / 2)) half.add(old, pick);
      rows_ = std::move(half);
      stride_ *= 2;
    }
    const Index wanted = seen_ / stride_ - before / stride_;
    for (const Index pick : spread_rows(sample.size(), wanted)) rows_.add(sample, pick);
  }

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
inline Sample in_standard_order(const Sample& sample, SampleStore& store) {
  if (std::max(sample.total_weight(), static_cast<double>(sample.size())) > KeptRows::kCap)
    return sample;
  std::vector<std::pair<std::uint64_t, Index>> order;
  for (Index i = 0; i < sample.size(); ++i) {
    Hash hash;
    for (const Span<double> part : {sample.X.row(i), sample.y.segment(i, 1), sample.Z.row(i)}) {
      for (const double value : part) hash.add(value);
    }
    order.emplace_back(hash.value(), i);
  }
  std::sort(order.begin(), order.end());
  const Sample unweighted{sample.X, sample.y, sample.Z, {}};
  for (const auto& [key, i] : order) {
    const double weight = sample.weight(i);
    if (weight != std::floor(weight)) {
      store.add(sample, i);
      continue;
    }
    for (Index copy = 0; copy < static_cast<Index>(weight); ++copy) store.add(unweighted, i);
  }
  return store.view();
}

}  // namespace detail
}  // namespace ivbandit
