// Exact features of polynomial kernels.
//
// Any sum of products of polynomial factors is  k(x, x') = sum_a w_a x^a x'^a  over monomials a,
// so its features are sqrt(w_a) x^a. Like monomials merge, which makes their number the true rank.
#pragma once

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "ivbandit/kernels/kernel.hpp"
#include "ivbandit/linalg/simd/choice.hpp"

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
inline Polynomial collected(Polynomial terms) {
  if (!std::is_sorted(terms.begin(), terms.end())) std::sort(terms.begin(), terms.end());
  Polynomial result;
  result.reserve(terms.size());
  for (Monomial& term : terms) {
    if (!result.empty() && result.back().columns == term.columns) {
      result.back().weight += term.weight;
    } else if (term.weight > 0) {
      result.push_back(std::move(term));
    }
  }
  return result;
}

inline Polynomial multiplied(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  result.reserve(a.size() * b.size());
  for (const Monomial& left : a) {
    for (const Monomial& right : b) {
      Monomial& term = result.emplace_back();
      term.weight = left.weight * right.weight;
      term.columns.resize(left.columns.size() + right.columns.size());
      std::merge(left.columns.begin(), left.columns.end(), right.columns.begin(),
                 right.columns.end(), term.columns.begin());
    }
  }
  return collected(std::move(result));
}

// (offset + the sum of the factor's columns)^degree, by the multinomial theorem.
inline Polynomial expanded(const Factor& factor, Index columns) {
  Polynomial base;
  for (Index j = 0; j < factor.width(columns); ++j) base.push_back({{factor.column(j)}, 1});
  base = collected(std::move(base));
  Polynomial result{{{}, 1}};
  for (Index parent = 0; parent < length(result); ++parent) {
    const Index to_come = factor.degree - length(result[parent].columns);
    for (const Monomial& single : base) {
      const Index column = single.columns[0];
      const std::vector<Index>& earlier = result[parent].columns;
      if (to_come == 0 || (!earlier.empty() && column < earlier.back())) continue;
      Monomial child{std::vector<Index>(earlier.size() + 1, column), result[parent].weight};
      std::copy(earlier.begin(), earlier.end(), child.columns.begin());
      const Index repeats = std::count(child.columns.begin(), child.columns.end(), column);
      child.weight *= single.weight * static_cast<double>(to_come) / static_cast<double>(repeats);
      result.push_back(std::move(child));
    }
    for (Index power = 0; power < to_come; ++power) result[parent].weight *= factor.offset;
  }
  return collected(std::move(result));
}

// The polynomial factors of a term, multiplied out, on inputs with `columns` columns.
inline Polynomial expanded(const Term& term, Index columns) {
  Polynomial result{{{}, 1}};
  bool first = true;
  for (const Factor& factor : term.factors) {
    if (factor.shape != Shape::kPolynomial) continue;
    result = first ? expanded(factor, columns) : multiplied(result, expanded(factor, columns));
    first = false;
  }
  for (Monomial& monomial : result) monomial.weight *= term.scale;
  return result;
}

// At least the size of expanded(term, columns), without expanding; equal for a single factor.
inline double monomial_bound(const Term& term, Index columns) {
  const auto multisets = [](Index kinds, Index picks) {
    double count = 1;
    for (Index i = 1; i <= picks; ++i) {
      count = count * static_cast<double>(kinds - 1 + i) / static_cast<double>(i);
    }
    return count;
  };
  double by_factor = 1;
  Index degree = 0;
  for (const Factor& factor : term.factors) {
    by_factor *= multisets(factor.width(columns) + (factor.offset > 0 ? 1 : 0), factor.degree);
    degree += factor.degree;
  }
  return std::min(by_factor, multisets(columns + 1, degree));
}

// Evaluates sqrt(w_a) x^a, mostly as an earlier feature times one column.
class MonomialFeatures {
 public:
  MonomialFeatures() = default;

  // Given a centre and a scale for each column, x stands for (x - centre) / scale.
  explicit MonomialFeatures(const Polynomial& polynomial, Vector centre = {},
                            const Vector& scale = {})
      : centre_(std::move(centre)), per_scale_(scale.cwiseInverse()) {
    steps_.reserve(polynomial.size());
    for (const Monomial& monomial : polynomial) {
      Step step{-1, std::sqrt(monomial.weight), length(columns_), length(monomial.columns)};
      if (step.columns > 1) {
        const Monomial prefix{{monomial.columns.begin(), monomial.columns.end() - 1}};
        const auto found = std::lower_bound(polynomial.begin(), polynomial.end(), prefix);
        if (found->columns == prefix.columns) {
          step = {found - polynomial.begin(), std::sqrt(monomial.weight / found->weight),
                  length(columns_), 1};
        }
      }
      columns_.insert(columns_.end(), monomial.columns.end() - step.columns,
                      monomial.columns.end());
      steps_.push_back(step);
    }
  }

  Index size() const { return length(steps_); }

  void rescale(double factor) {
    for (Step& step : steps_) step.scale *= step.parent < 0 ? factor : 1;
  }

  // X: (n, d).  out: (n, size).
  void transform(const MatrixIn& X, MatrixOut out) const {
    const Index n = X.rows();
    const bool shifted = centre_.size() > 0;
    double* feature = out.data();
    for (const Step& step : steps_) {
      const double* from = step.parent < 0 ? nullptr : out.data() + step.parent * out.outerStride();
      if (step.columns == 0) std::fill_n(feature, n, step.scale);
      for (Index k = 0; k < step.columns; ++k, from = feature) {
        const Index column = columns_[step.first_column + k];
        const double* x = X.data() + column * X.outerStride();
        const double centre = shifted ? centre_[column] : 0;
        const double scale = (k == 0 ? step.scale : 1) * (shifted ? per_scale_[column] : 1);
        if (from == nullptr) {
          for (Index i = 0; i < n; ++i) feature[i] = scale * (x[i] - centre);
        } else {
          simd::loops().multiply_shifted(from, x, centre, scale, n, feature);
        }
      }
      feature += out.outerStride();
    }
  }

  // Calls link(j, parent, column, scale) where feature j is scale times an earlier feature times
  // an input column; -1 stands for 1 in place of either. Returns false if some feature is not.
  template <typename Link>
  bool each_link(const Link& link) const {
    if (centre_.size() > 0) return false;
    for (Index j = 0; j < size(); ++j) {
      const Step& step = steps_[j];
      if (step.columns > 1) return false;
      link(j, step.parent, step.columns == 0 ? -1 : columns_[step.first_column], step.scale);
    }
    return true;
  }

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
