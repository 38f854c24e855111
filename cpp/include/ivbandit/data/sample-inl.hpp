#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "ivbandit/base/hash.hpp"
#include "ivbandit/data/sample.hpp"

namespace ivbandit {

IVBANDIT_INLINE Vector Sample::weight_vector() const {
  return sample_weight.empty() ? Vector(Vector::Ones(size())) : Vector(sample_weight.vector());
}

IVBANDIT_INLINE void Sample::require_same_columns(const Sample& more) const {
  detail::require(more.X.cols() == X.cols(), "X has ", more.X.cols(),
                  " columns, but earlier rows had ", X.cols());
  detail::require(more.Z.cols() == Z.cols(), "Z has ", more.Z.cols(),
                  " columns, but earlier rows had ", Z.cols());
}

namespace detail {

IVBANDIT_INLINE void check_sample(const Sample& sample, double largest_x, double largest_z) {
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

IVBANDIT_INLINE void check_fitted_points(MatrixView X, Index columns, double largest) {
  require(columns > 0, "the model has not been fitted");
  require(X.cols() == columns, "the model was fitted on ", columns, " columns but X has ",
          X.cols());
  require_finite(X, "X", largest);
}

IVBANDIT_INLINE void SampleStore::clear() {
  X_.clear();
  y_.clear();
  Z_.clear();
  weights_.clear();
}

IVBANDIT_INLINE Sample joined(const Sample& first, const Sample& second, SampleStore& store) {
  if (first.size() == 0) return second;
  for (const Sample& part : {first, second}) {
    for (Index i = 0; i < part.size(); ++i) store.add(part, i);
  }
  return store.view();
}

IVBANDIT_INLINE SampleStore spread_rows_of(const Sample& sample, Index count) {
  std::vector<Index> weighted;
  for (Index i = 0; i < sample.size(); ++i) {
    if (sample.weight(i) > 0) weighted.push_back(i);
  }
  SampleStore result(sample.X.cols(), sample.Z.cols());
  for (const Index pick : spread_rows(length(weighted), count)) result.add(sample, weighted[pick]);
  return result;
}

IVBANDIT_INLINE void KeptRows::add(const Sample& sample) {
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

IVBANDIT_INLINE Sample in_standard_order(const Sample& sample, SampleStore& store) {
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
