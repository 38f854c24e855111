#pragma once

#include "ivbandit/linalg/rank_one.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Vector covariance_times(const PackedRoot<float>& R, const Vector& x) {
  Eigen::VectorXf result(x.size());
  Eigen::VectorXf loadings(x.size());
  PackedRoot<float>::narrow(x.data(), x.size(), result.data());
  write_loadings(R, result.data(), loadings.data());
  result.setZero();
  each_panel(R, [&](Index first, simd::Block<const float> panel) {
    simd::loops().floats.add_columns(panel, loadings.data() + first, 1, 1, result.data());
  });
  return result.cast<double>();
}

}  // namespace ivbandit::detail
