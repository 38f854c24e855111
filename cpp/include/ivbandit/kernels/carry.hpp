// Carries what was learnt over old features into new ones, after its rows are gone.
//
// Sums over rows are sums of products of features. So if the new features are a linear function of
// the old ones wherever those rows lay, the same function turns the old sums into the new.
#pragma once

#include "ivbandit/kernels/features.hpp"

namespace ivbandit::detail {

// v -> slopes v + shift.
struct AffineMap {
  Matrix slopes;
  Vector shift;

  static AffineMap identity(Index size) {
    return {Matrix::Identity(size, size), Vector::Zero(size)};
  }
  static AffineMap zero(Index outputs, Index inputs) {
    return {zeros(outputs, inputs), Vector::Zero(outputs)};
  }

  // Makes the outputs from `to` on be `part` of the inputs from `from` on.
  AffineMap& set(Index to, Index from, const AffineMap& part) {
    slopes.block(to, from, part.slopes.rows(), part.slopes.cols()) = part.slopes;
    shift.segment(to, part.shift.size()) = part.shift;
    return *this;
  }
};

// T with  to(x) = T from(x)  at every x that `from` covers: (to.size(), from.size()).
//
// A monomial that both maps have is copied. Any other new feature is interpolated from its values
// at the old landmarks U,  to(x) = to(U)' k(U, U)^-1 k(U, x),  which is exact at U, and which for
// an unchanged kernel is the projection onto the old features. New landmarks V that take the place
// of exact features need no interpolation, as  k(V, x) = from(V) from(x).
inline Matrix carry_map(const FeatureMap& from, const FeatureMap& to) {
  Matrix T = zeros(to.size(), from.size());
  if (const auto& old = from.landmarks()) {
    Matrix values = to(old->points);
    solve_lower(old->triangle, values);
    T.rightCols(old->size()) = values.transpose();
  } else if (const auto& next = to.landmarks()) {
    T.bottomRows(next->size()) = from(next->points);
    solve_lower(next->triangle, T.bottomRows(next->size()));
  }
  const Index parts = std::min(length(from.exact_parts()), length(to.exact_parts()));
  for (Index part = 0, row = 0, column = 0; part < parts; ++part) {
    const ExactFeatures& old = from.exact_parts()[part];
    const ExactFeatures& next = to.exact_parts()[part];
    if (next.has_monomials_of(old)) {
      T.middleRows(row, next.size()).setZero();
      next.each_match(old, [&](Index ours, Index theirs) { T(row + ours, column + theirs) = 1; });
    }
    row += next.size();
    column += old.size();
  }
  return T;
}

// The same for standardised features.
inline AffineMap carry_map(const Features& from, const Features& to) {
  if (&from == &to) return AffineMap::identity(from.size());
  const Matrix T = carry_map(from.map(), to.map());
  return {to.unit().asDiagonal() * T * from.unit().cwiseInverse().asDiagonal(),
          to.unit().cwiseProduct(product(T, from.centre()) - to.centre())};
}

// Points that new features must cover if they are to take over all that `map` knows: its landmarks,
// and `example`: (1, d) in each of its categories.
inline Matrix anchors_of(const FeatureMap& map, const MatrixIn& example) {
  Matrix anchors = map.landmarks() ? map.landmarks()->points : Matrix(0, example.cols());
  for (const ExactFeatures& part : map.exact_parts()) {
    if (part.has_categories()) anchors = stacked(anchors, part.in_each_category(example));
  }
  return anchors;
}

}  // namespace ivbandit::detail
