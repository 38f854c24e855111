// Exact features of finite-rank kernels: monomials, once for each category of the delta factors.
#pragma once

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
  void transform(const MatrixIn& X, MatrixOut out) const;

  // Adds what the features leave of k(x, x), which is all of it in a category that is not known.
  void add_residuals(const MatrixIn& X, VectorOut out) const;

  // example: (1, d).  Result: (categories, d).
  Matrix in_each_category(const MatrixIn& example) const;

  // Calls visit(our feature, theirs) for each of ours whose monomial both have. Theirs is -1 in a
  // category that they do not know.
  template <typename Visit>
  void each_match(const ExactFeatures& other, const Visit& visit) const {
    if (key_ != other.key_) return;
    const std::vector<Index> places = monomials_.places_in(other.monomials_);
    const auto& theirs = other.categories_;
    for (Index ours = 0; ours < length(categories_); ++ours) {
      const auto found = std::lower_bound(theirs.begin(), theirs.end(), categories_[ours]);
      const bool known = found != theirs.end() && *found == categories_[ours];
      for (Index j = 0; j < length(places); ++j) {
        if (places[j] >= 0)
          visit(ours * length(places) + j,
                known ? (found - theirs.begin()) * other.monomials_.size() + places[j] : -1);
      }
    }
  }

  void add_to(Hash& hash) const {
    monomials_.add_to(hash.add_all(key_));
    for (const Category& category : categories_) hash.add_all(category);
  }

 private:
  friend struct Stored<ExactFeatures>;

  // -1 for a category that is not known.
  Index category_of(const MatrixIn& X, Index row) const;

  MonomialFeatures monomials_;
  std::vector<Index> key_;
  std::vector<Category> categories_;
};

struct ExactExpansion {
  double dimension = 0;              // Infinity for a kernel of infinite rank.
  std::vector<ExactFeatures> parts;  // Complete only while dimension is within limits::kFeatures.
};

// The rows of X matter only to delta factors. Where there are far too many monomials to list, the
// dimension is an upper bound, which is exact for a lone polynomial.
ExactExpansion expand_exactly(const Kernel& kernel, MatrixView X);

}  // namespace ivbandit::detail
