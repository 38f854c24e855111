#pragma once

#include "ivbandit/kernels/carry.hpp"
#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE AffineMap AffineMap::identity(Index size) {
  return {Matrix::Identity(size, size), Vector::Zero(size)};
}

IVBANDIT_INLINE AffineMap AffineMap::zero(Index outputs, Index inputs) {
  return {zeros(outputs, inputs), Vector::Zero(outputs)};
}

IVBANDIT_INLINE AffineMap& AffineMap::set(Index to, Index from, const AffineMap& part) {
  slopes.block(to, from, part.slopes.rows(), part.slopes.cols()) = part.slopes;
  shift.segment(to, part.shift.size()) = part.shift;
  return *this;
}

IVBANDIT_INLINE Matrix carry_map(const FeatureMap& from, const FeatureMap& to) {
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
    next.each_match(old, [&](Index ours, Index theirs) {
      T.row(row + ours).setZero();
      if (theirs >= 0) T(row + ours, column + theirs) = 1;
    });
    row += next.size();
    column += old.size();
  }
  return T;
}

IVBANDIT_INLINE AffineMap carry_map(const Features& from, const Features& to) {
  if (&from == &to) return AffineMap::identity(from.size());
  const Matrix T = carry_map(from.map(), to.map());
  return {to.unit().asDiagonal() * T * from.unit().cwiseInverse().asDiagonal(),
          to.unit().cwiseProduct(product(T, from.centre()) - to.centre())};
}

IVBANDIT_INLINE Matrix anchors_of(const FeatureMap& map, const MatrixIn& example) {
  Matrix anchors = map.landmarks() ? map.landmarks()->points : Matrix(0, example.cols());
  for (const ExactFeatures& part : map.exact_parts()) {
    if (part.has_categories()) anchors = stacked(anchors, part.in_each_category(example));
  }
  return anchors;
}

}  // namespace ivbandit::detail
