// Exact features of finite-rank kernels: monomials, once for each category of the delta factors.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "ivbandit/kernels/monomials.hpp"

namespace ivbandit::detail {

// Features of  delta(x[key], x'[key]) * polynomial(x, x').  With an empty key there is a single
// category. A category that the data did not hold has no features, as nothing is known of it.
class ExactFeatures {
 public:
  using Category = std::vector<double>;

  ExactFeatures() = default;
  ExactFeatures(MonomialFeatures monomials, std::vector<Index> key,
                std::vector<Category> sorted_categories)
      : monomials_(std::move(monomials)),
        key_(std::move(key)),
        categories_(std::move(sorted_categories)) {}

  Index size() const { return monomials_.size() * length(categories_); }

  void rescale(double factor) { monomials_.rescale(factor); }
  const MonomialFeatures& monomials() const { return monomials_; }
  bool has_categories() const { return !key_.empty(); }

  // X: (n, d).  out: (n, size).
  void transform(const MatrixIn& X, MatrixOut out) const {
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

  // Adds what the features leave of k(x, x), which is all of it in a category that is not known.
  void add_residuals(const MatrixIn& X, VectorOut out) const {
    for (Index i = 0; i < X.rows() && has_categories(); ++i) {
      if (category_of(X, i) >= 0) continue;
      Matrix own(1, monomials_.size());
      monomials_.transform(X.middleRows(i, 1), own);
      out[i] += own.squaredNorm();
    }
  }

  // example: (1, d).  Result: (categories, d).
  Matrix in_each_category(const MatrixIn& example) const {
    Matrix points = example.replicate(length(categories_), 1);
    for (Index i = 0; i < points.rows(); ++i) {
      for (Index j = 0; j < length(key_); ++j) points(i, key_[j]) = categories_[i][j];
    }
    return points;
  }

  bool has_monomials_of(const ExactFeatures& other) const {
    Hash ours;
    Hash theirs;
    monomials_.add_to(ours);
    other.monomials_.add_to(theirs);
    return key_ == other.key_ && ours.value() == theirs.value();
  }

  // Calls visit(our feature, theirs) for each feature of a category that both know. It needs
  // has_monomials_of(other).
  template <typename Visit>
  void each_match(const ExactFeatures& other, const Visit& visit) const {
    const Index width = monomials_.size();
    const auto& theirs = other.categories_;
    for (Index ours = 0; ours < length(categories_); ++ours) {
      const auto found = std::lower_bound(theirs.begin(), theirs.end(), categories_[ours]);
      if (found == theirs.end() || *found != categories_[ours]) continue;
      for (Index j = 0; j < width; ++j)
        visit(ours * width + j, (found - theirs.begin()) * width + j);
    }
  }

  void add_to(Hash& hash) const {
    monomials_.add_to(hash.add_all(key_));
    for (const Category& category : categories_) hash.add_all(category);
  }

 private:
  friend struct Stored<ExactFeatures>;

  // -1 for a category that is not known.
  Index category_of(const MatrixIn& X, Index row) const {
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

  MonomialFeatures monomials_;
  std::vector<Index> key_;
  std::vector<Category> categories_;
};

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

struct ExactExpansion {
  double dimension = 0;              // Infinity for a kernel of infinite rank.
  std::vector<ExactFeatures> parts;  // Complete only while dimension is within limits::kFeatures.
};

// The rows of X matter only to delta factors. Where there are far too many monomials to list, the
// dimension is an upper bound, which is exact for a lone polynomial.
inline ExactExpansion expand_exactly(const Kernel& kernel, MatrixView X) {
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
