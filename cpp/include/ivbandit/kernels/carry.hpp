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

  static AffineMap identity(Index size);
  static AffineMap zero(Index outputs, Index inputs);

  // Makes the outputs from `to` on be `part` of the inputs from `from` on.
  AffineMap& set(Index to, Index from, const AffineMap& part);
};

// T with  to(x) = T from(x)  at every x that `from` covers: (to.size(), from.size()).
//
// A monomial that both maps have is copied. Any other new feature is interpolated from its values
// at the old landmarks U,  to(x) = to(U)' k(U, U)^-1 k(U, x),  which is exact at U, and which for
// an unchanged kernel is the projection onto the old features. New landmarks V that take the place
// of exact features need no interpolation, as  k(V, x) = from(V) from(x).
Matrix carry_map(const FeatureMap& from, const FeatureMap& to);

// The same for standardised features.
AffineMap carry_map(const Features& from, const Features& to);

// Points that new features must cover if they are to take over all that `map` knows: its landmarks,
// and `example`: (1, d) in each of its categories.
Matrix anchors_of(const FeatureMap& map, const MatrixIn& example);

}  // namespace ivbandit::detail
