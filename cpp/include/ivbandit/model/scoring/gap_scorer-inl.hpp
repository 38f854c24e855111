#pragma once

#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/scoring/gap_scorer.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void GapScorer::write(const Posterior& posterior, const Rounds& rounds,
                                      KernelScores& arms, Span<double> slopes,
                                      const MatrixIn& nuisance, const std::vector<Index>& leaders,
                                      GapVariance* out) {
  const Index K = rounds.arms;
  const Index D = posterior.features->size();
  const auto slope = [&](Index row) { return slopes.empty() ? 1 : slopes[row]; };
  pairs_.clear();
  for (Index i = 0; i < rounds.size; ++i) {
    const Index leader = i * K + leaders[i];
    for (Index a = 0; a < K; ++a) {
      if (a != leaders[i] && rounds.is_available(i, a))
        pairs_.push_back({i * K + a, leader, slope(i * K + a), slope(leader)});
    }
  }
  const auto design = arms.design();
  const Index own = slopes.empty() ? D : 1 + D;
  const Index p = nuisance.cols() + own;
  auto gaps = gaps_.matrix(length(pairs_), p);
  write_gaps(K, nuisance, design.rightCols(own), gaps);

  auto variances = variances_.matrix(gaps.rows(), 2);  // Posterior and prior.
  write_squared_lengths(gaps, posterior.root.bottomRightCorner(p, p), variances.col(0));
  simd::loops().write_weighted_squares(simd::reading(gaps.rightCols(D)),
                                       posterior.prior_variances.data(), variances.col(1).data());
  // Only an arm that the features mostly miss counts as unknown. Lesser misses never close, and
  // would be explored for ever.
  const auto novelties = arms.novelties();
  for (Index k = 0; k < length(pairs_); ++k) {
    const Pair& pair = pairs_[k];
    const double unknown = pair.slope * pair.slope * posterior.per_residual * novelties[pair.row];
    out[pair.row] = GapVariance::of(variances(k, 0) + unknown, variances(k, 1) + unknown);
  }
}

IVBANDIT_INLINE void GapScorer::write_gaps(Index K, const MatrixIn& nuisance, const MatrixIn& F,
                                           MatrixOut gaps) const {
  for (Index j = 0; j < nuisance.cols(); ++j) {
    double* gap = gaps.col(j).data();
    for (const Pair& pair : pairs_)
      *gap++ = (pair.slope - pair.leader_slope) * nuisance(pair.row / K, j);
  }
  double* gap = gaps.data() + nuisance.cols() * gaps.outerStride();
  for (const Pair pair : pairs_) {
    const double* feature = F.data();
    double* to = gap++;
    for (Index j = 0; j < F.cols(); ++j, feature += F.outerStride(), to += gaps.outerStride())
      *to = pair.slope * feature[pair.row] - pair.leader_slope * feature[pair.leader];
  }
}

}  // namespace ivbandit::detail
