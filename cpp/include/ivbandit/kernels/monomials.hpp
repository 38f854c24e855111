// Exact features of polynomial kernels.
//
// Any sum of products of polynomial factors is  k(x, x') = sum_a w_a x^a x'^a  over monomials a,
// so its features are sqrt(w_a) x^a. Like monomials merge, which makes their number the true rank.
#pragma once

#include <vector>

#include "ivbandit/kernels/kernel.hpp"

namespace ivbandit::detail {

struct Monomial {
  std::vector<Index> columns;  // Sorted; a column stands once for each power.
  double weight = 1;

  bool operator<(const Monomial& other) const {
    return columns.size() != other.columns.size() ? columns.size() < other.columns.size()
                                                  : columns < other.columns;
  }
};

using Polynomial = std::vector<Monomial>;

// Sorts by degree and merges like monomials.
Polynomial collected(Polynomial terms);

// (offset + the sum of the factor's columns)^degree, by the multinomial theorem.
Polynomial expanded(const Factor& factor, Index columns);

// The polynomial factors of a term, multiplied out, on inputs with `columns` columns.
Polynomial expanded(const Term& term, Index columns);

// At least the size of expanded(term, columns), without expanding; equal for a single factor.
double monomial_bound(const Term& term, Index columns);

// Evaluates sqrt(w_a) x^a, mostly as an earlier feature times one column.
class MonomialFeatures {
 public:
  MonomialFeatures() = default;

  // Given a centre and a scale for each column, x stands for (x - centre) / scale.
  explicit MonomialFeatures(const Polynomial& polynomial, Vector centre = {},
                            const Vector& scale = {});

  Index size() const { return length(steps_); }

  void rescale(double factor) {
    for (Step& step : steps_) step.scale *= step.parent < 0 ? factor : 1;
  }

  // X: (n, d).  out: (n, size).
  void transform(const MatrixIn& X, MatrixOut out) const;

  // Calls visit(j, parent, columns, scale), where feature j is scale times an earlier feature, or 1
  // for a parent of -1, times those columns.
  template <typename Visit>
  void each_step(const Visit& visit) const {
    for (Index j = 0; j < size(); ++j) {
      const Step& step = steps_[j];
      visit(j, step.parent, Span<Index>(columns_.data() + step.first_column, step.columns),
            step.scale);
    }
  }

  // Calls link(j, parent, column, scale) where feature j is scale times an earlier feature times
  // an input column; -1 stands for 1 in place of either. Returns false if some feature is not.
  template <typename Link>
  bool each_link(const Link& link) const {
    bool linked = centre_.size() == 0;
    each_step([&](Index j, Index parent, Span<Index> columns, double scale) {
      linked = linked && columns.size() <= 1;
      if (linked) link(j, parent, columns.empty() ? -1 : columns[0], scale);
    });
    return linked;
  }

  // The first two are empty unless the columns are standardised. The third has the columns that the
  // features multiply in, in turn.
  const Vector& centre() const { return centre_; }
  const Vector& per_scale() const { return per_scale_; }
  const std::vector<Index>& factors() const { return columns_; }

  // For each feature, the place of the same one among the other's, or -1.
  std::vector<Index> places_in(const MonomialFeatures& other) const;

  void add_to(Hash& hash) const {
    for (const Step& step : steps_) hash.add(static_cast<double>(step.parent)).add(step.scale);
    hash.add_all(columns_).add_all(centre_).add_all(per_scale_);
  }

 private:
  friend struct Stored<MonomialFeatures>;

  struct Step {
    Index parent = -1;  // The feature to start from; -1 starts from 1.
    double scale = 1;
    Index first_column = 0;  // In columns_.
    Index columns = 0;
  };

  std::vector<Step> steps_;
  std::vector<Index> columns_;
  Vector centre_;
  Vector per_scale_;
};

}  // namespace ivbandit::detail
