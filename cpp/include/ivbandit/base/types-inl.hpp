#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Matrix zeros(Index rows, Index cols) {
  Matrix result(rows, cols);
  if (result.size() > 0) std::memset(result.data(), 0, result.size() * sizeof(double));
  return result;
}

IVBANDIT_INLINE double least_positive(const Vector& values) {
  double least = kInfinity;
  for (const double value : values) least = value > 0 ? std::min(least, value) : least;
  return least;
}

IVBANDIT_INLINE std::vector<Index> spread_rows(Index rows, Index count) {
  // Golden-ratio jitter inside each stride keeps periodic data from aliasing.
  constexpr double kGolden = 0.6180339887498949;
  const Index kept = std::min(rows, count);
  std::vector<Index> picks(kept);
  for (Index i = 0; i < kept; ++i) {
    const Index first = i * rows / kept;
    const Index stride = (i + 1) * rows / kept - first;
    const double turns = kGolden * static_cast<double>(i);
    const double jitter = turns - static_cast<double>(static_cast<Index>(turns));
    picks[i] = first + static_cast<Index>(jitter * static_cast<double>(stride));
  }
  return picks;
}

IVBANDIT_INLINE std::vector<std::vector<Index>> dealt_rows(Index rows, Index most) {
  std::vector<std::vector<Index>> parts((rows + most - 1) / most);
  const Index count = length(parts);
  // Each deal starts elsewhere, so that rows which repeat with a period do not all meet.
  for (Index i = 0; i < rows; ++i) {
    const Index deal = i / count;
    const auto start = static_cast<Index>(std::sqrt(2.0) * static_cast<double>(deal));
    parts[(i + start) % count].push_back(i);
  }
  return parts;
}

IVBANDIT_INLINE Matrix spread_sample(MatrixView X, Index count) {
  return X.matrix()(spread_rows(X.rows(), count), Eigen::indexing::all);
}

}  // namespace ivbandit::detail
