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
  std::sort(terms.begin(), terms.end());
  Polynomial result;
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

// The polynomial factors of a term, multiplied out, on inputs with `columns` columns.
inline Polynomial expanded(const Term& term, Index columns) {
  Polynomial result{{{}, term.scale}};
  for (const Factor& factor : term.factors) {
    if (factor.shape != Shape::kPolynomial) continue;
    Polynomial base{{{}, factor.offset}};
    for (Index j = 0; j < factor.width(columns); ++j) base.push_back({{factor.column(j)}, 1});
    for (Index power = 0; power < factor.degree; ++power) result = multiplied(result, base);
  }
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
  explicit MonomialFeatures(const Polynomial& polynomial) {
    steps_.reserve(polynomial.size());
    for (const Monomial& monomial : polynomial) {
      Step step{-1, std::sqrt(monomial.weight), monomial.columns};
      if (monomial.columns.size() > 1) {
        const Monomial prefix{{monomial.columns.begin(), monomial.columns.end() - 1}};
        const auto found = std::lower_bound(polynomial.begin(), polynomial.end(), prefix);
        if (found->columns == prefix.columns) {
          step = {std::distance(polynomial.begin(), found),
                  std::sqrt(monomial.weight / found->weight),
                  {monomial.columns.back()}};
        }
      }
      steps_.push_back(std::move(step));
    }
  }

  Index size() const { return length(steps_); }

  // X: (n, d).  out: (n, size).
  void transform(const MatrixIn& X, MatrixOut out) const {
    const Index n = X.rows();
    for (Index j = 0; j < size(); ++j) {
      const Step& step = steps_[j];
      double* feature = out.col(j).data();
      const double scale = step.scale;
      if (step.parent >= 0) {
        const double* parent = out.col(step.parent).data();
        const double* x = X.col(step.columns[0]).data();
        for (Index i = 0; i < n; ++i) feature[i] = scale * parent[i] * x[i];
        continue;
      }
      std::fill_n(feature, n, scale);
      for (const Index column : step.columns) {
        const double* x = X.col(column).data();
        for (Index i = 0; i < n; ++i) feature[i] *= x[i];
      }
    }
  }

 private:
  struct Step {
    Index parent = -1;  // The feature to start from; -1 starts from 1.
    double scale = 1;
    std::vector<Index> columns;
  };

  std::vector<Step> steps_;
};

}  // namespace ivbandit::detail
