#pragma once

#include <map>
#include <set>

#include "ivbandit/kernels/exact_features.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void ExactFeatures::transform(const MatrixIn& X, MatrixOut out) const {
  const Index width = monomials_.size();
  if (size() == 0) return;
  monomials_.transform(X, out.leftCols(width));
  if (key_.empty()) return;
  out.rightCols(size() - width).setZero();
  for (Index i = 0; i < X.rows(); ++i) {
    const Index category = category_of(X, i);
    if (category == 0) continue;
    if (category > 0) out.row(i).segment(category * width, width) = out.row(i).head(width);
    out.row(i).head(width).setZero();
  }
}

IVBANDIT_INLINE void ExactFeatures::add_residuals(const MatrixIn& X, VectorOut out) const {
  for (Index i = 0; i < X.rows() && has_categories(); ++i) {
    if (category_of(X, i) >= 0) continue;
    Matrix own(1, monomials_.size());
    monomials_.transform(X.middleRows(i, 1), own);
    out[i] += own.squaredNorm();
  }
}

IVBANDIT_INLINE Matrix ExactFeatures::in_each_category(const MatrixIn& example) const {
  Matrix points = example.replicate(length(categories_), 1);
  for (Index i = 0; i < points.rows(); ++i) {
    for (Index j = 0; j < length(key_); ++j) points(i, key_[j]) = categories_[i][j];
  }
  return points;
}

IVBANDIT_INLINE Index ExactFeatures::category_of(const MatrixIn& X, Index row) const {
  const auto compare = [&](const Category& category) {
    for (std::size_t j = 0; j < key_.size(); ++j) {
      if (category[j] != X(row, key_[j])) return category[j] < X(row, key_[j]) ? -1 : 1;
    }
    return 0;
  };
  const auto found = std::partition_point(categories_.begin(), categories_.end(),
                                          [&](const Category& c) { return compare(c) < 0; });
  return found != categories_.end() && compare(*found) == 0 ? found - categories_.begin() : -1;
}

// The columns that a term's delta factors compare.
inline std::vector<Index> delta_key(const Term& term, Index columns) {
  std::set<Index> key;
  for (const Factor& factor : term.factors) {
    if (factor.shape != Shape::kDelta) continue;
    for (Index j = 0; j < factor.width(columns); ++j) key.insert(factor.column(j));
  }
  return {key.begin(), key.end()};
}

inline std::vector<ExactFeatures::Category> categories_in(MatrixView X,
                                                          const std::vector<Index>& key) {
  if (key.empty()) return {{}};
  std::set<ExactFeatures::Category> seen;
  ExactFeatures::Category category(key.size());
  for (Index i = 0; i < X.rows(); ++i) {
    for (std::size_t j = 0; j < key.size(); ++j) category[j] = X(i, key[j]);
    seen.insert(category);
  }
  return {seen.begin(), seen.end()};
}

IVBANDIT_INLINE ExactExpansion expand_exactly(const Kernel& kernel, MatrixView X) {
  if (!kernel.finite_rank()) return {kInfinity, {}};
  std::map<std::vector<Index>, std::vector<const Term*>> terms_by_key;
  for (const Term& term : kernel.terms()) terms_by_key[delta_key(term, X.cols())].push_back(&term);

  ExactExpansion result;
  for (const auto& [key, terms] : terms_by_key) {
    auto categories = categories_in(X, key);
    double bound = 0;
    for (const Term* term : terms) bound += monomial_bound(*term, X.cols());
    if (bound > 8 * limits::kFeatures) {
      result.dimension += bound * static_cast<double>(categories.size());
      continue;
    }
    Polynomial sum;
    for (const Term* term : terms) {
      Polynomial part = expanded(*term, X.cols());
      std::move(part.begin(), part.end(), std::back_inserter(sum));
    }
    result.parts.emplace_back(MonomialFeatures(collected(std::move(sum))), key,
                              std::move(categories));
    result.dimension += static_cast<double>(result.parts.back().size());
  }
  return result;
}

}  // namespace ivbandit::detail
