#pragma once

#include <map>
#include <tuple>

#include <algorithm>
#include <utility>

#include "ivbandit/kernels/monomials.hpp"
#include "ivbandit/linalg/simd/choice.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Polynomial collected(Polynomial terms) {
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

IVBANDIT_INLINE Polynomial expanded(const Factor& factor, Index columns) {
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

IVBANDIT_INLINE Polynomial expanded(const Term& term, Index columns) {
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

IVBANDIT_INLINE double monomial_bound(const Term& term, Index columns) {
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

IVBANDIT_INLINE MonomialFeatures::MonomialFeatures(const Polynomial& polynomial, Vector centre,
                                                   const Vector& scale)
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
    columns_.insert(columns_.end(), monomial.columns.end() - step.columns, monomial.columns.end());
    steps_.push_back(step);
  }
}

IVBANDIT_INLINE std::vector<Index> MonomialFeatures::places_in(
    const MonomialFeatures& other) const {
  constexpr double kRounding = 1e-14;  // A scale may have been inverted twice.
  const auto reads_alike = [&](Index column) {
    return centre_.size() == 0 ||
           (centre_[column] == other.centre_[column] &&
            std::abs(per_scale_[column] / other.per_scale_[column] - 1) < kRounding);
  };
  const auto factors_of = [](const MonomialFeatures& features, const Step& step) {
    const auto first = features.columns_.begin() + step.first_column;
    return std::vector<Index>(first, first + step.columns);
  };
  std::map<std::tuple<Index, double, std::vector<Index>>, Index> theirs;
  for (Index j = 0; j < other.size() && centre_.size() == other.centre_.size(); ++j)
    theirs[{other.steps_[j].parent, other.steps_[j].scale, factors_of(other, other.steps_[j])}] = j;
  std::vector<Index> places;
  for (const Step& step : steps_) {
    const std::vector<Index> factors = factors_of(*this, step);
    const Index parent = step.parent < 0 ? -1 : places[step.parent];
    const auto found = theirs.find({parent, step.scale, factors});
    const bool same = found != theirs.end() && (parent < 0) == (step.parent < 0) &&
                      std::all_of(factors.begin(), factors.end(), reads_alike);
    places.push_back(same ? found->second : -1);
  }
  return places;
}

IVBANDIT_INLINE void MonomialFeatures::transform(const MatrixIn& X, MatrixOut out) const {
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

}  // namespace ivbandit::detail
