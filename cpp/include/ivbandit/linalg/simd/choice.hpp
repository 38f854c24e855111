// Picks the loops, once: the fastest that this processor runs, unless IVBANDIT_VARIANT names
// others.
#pragma once

#include <type_traits>
#include <vector>

#include "ivbandit/linalg/simd/loops.hpp"

namespace ivbandit::detail::simd {

// The fastest comes last.
std::vector<const Loops*> usable_loops();
const Loops* choose_loops();

inline const Loops& loops() {
  static const Loops* const chosen = choose_loops();
  return *chosen;
}

template <typename T>
const LoopsOf<T>& loops_of() {
  if constexpr (std::is_same_v<T, float>) {
    return loops().floats;
  } else {
    return loops().doubles;
  }
}

// An Eigen matrix as the loops take it, to read or to write.
template <typename Dense>
Block<const typename Dense::Scalar> reading(const Dense& A) {
  return {A.data(), A.rows(), A.cols(), A.outerStride()};
}
template <typename Dense>
Block<typename Dense::Scalar> writing(Dense& A) {
  return {A.data(), A.rows(), A.cols(), A.outerStride()};
}

}  // namespace ivbandit::detail::simd
