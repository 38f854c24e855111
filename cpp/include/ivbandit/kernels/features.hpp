// A kernel's features, for callers who want to see them.
#pragma once

#include <optional>

#include "ivbandit/kernels/feature_map.hpp"

namespace ivbandit {

// The number of exact features on inputs like X, or infinity. Rows matter only to delta factors.
inline double dimension(const Kernel& kernel, MatrixView X) {
  detail::check_points(kernel, X, "X");
  return detail::expand_exactly(kernel, X).dimension;
}

// The features of X under the exact or low-rank map that `basis` gives.  Result: (n, features).
inline RowMatrix features(const Kernel& kernel, MatrixView X, MatrixView basis,
                          std::optional<Index> rank = {}, const Execution& execution = {}) {
  detail::require(X.cols() == basis.cols(), "X has ", X.cols(), " columns but the basis has ",
                  basis.cols());
  detail::check_points(kernel, X, "X");
  const detail::FeatureMap map = rank
                                     ? detail::FeatureMap::low_rank(kernel, basis, *rank, execution)
                                     : detail::FeatureMap::exact(kernel, basis);
  return map(Matrix(X.matrix()), execution);
}

}  // namespace ivbandit
