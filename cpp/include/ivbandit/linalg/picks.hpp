// Parts of a matrix of sums of squares, picked by variable.
#pragma once

#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// A variable with a smaller share of its sum of squares to itself adds nothing to the others.
inline constexpr double kCollinear = 1e-11;

// first, first + 1, ..., and further runs of that kind after it.
class Picks : public std::vector<Index> {
 public:
  static constexpr Index kNone = -1;

  Picks& run(Index first, Index count) {
    if (empty()) reserve(count);
    for (Index i = 0; i < count; ++i) push_back(first + i);
    return *this;
  }
  Picks& none(Index count) {
    insert(end(), count, kNone);
    return *this;
  }
};

// S[rows, columns], with zeros for Picks::kNone.
Matrix picked(const Matrix& S, const Picks& rows, const Picks& columns);

inline Matrix picked(const Matrix& S, const Picks& both) { return picked(S, both, both); }

// The part of the sums of squares S[of, of] that the variables `by` explain:
//   S[of, by] (S[by, by] + ridge I)^+ S[by, of]
Matrix explained(const Matrix& S, const Picks& of, const Picks& by, double ridge = 0);

}  // namespace ivbandit::detail
