#pragma once

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/scoring/kernel_reading.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void KernelReading::read(const Posterior& posterior, Rounds& rounds,
                                         Purpose purpose) {
  constexpr Index kArmsABlock = 96;  // Their features fit in the first-level cache.
  posterior_ = &posterior;
  rounds_ = &rounds;
  counts_nuisance_ = purpose == Purpose::kChoice && rounds.has_prices() && posterior.nuisance() > 0;
  is_split_ = purpose == Purpose::kChoice && split_.read(posterior, rounds);
  if (is_split_) return;
  if (rounds.size > 1 && rounds.size * rounds.arms > kArmsABlock)
    rounds = rounds.segment(0, std::max<Index>(kArmsABlock / rounds.arms, 1));
  arms_.read(posterior, rounds);
  if (counts_nuisance_) write_nuisance();
}

IVBANDIT_INLINE void KernelReading::write_scores(double* out) {
  if (is_split_) return split_.write_scores(*posterior_, out);
  const auto scores = arms_.scores();
  std::copy_n(scores.data(), scores.size(), out);
  for (Index i = 0; i < rounds_->size && counts_nuisance_; ++i) {
    Eigen::Map<Vector>(out + i * rounds_->arms, rounds_->arms).array() +=
        nuisance().row(i).dot(posterior_->theta.head(posterior_->nuisance()));
  }
}

IVBANDIT_INLINE void KernelReading::write_variances(double* out) {
  leave_split();
  const auto variances = arms_.variances();
  std::copy_n(variances.data(), variances.size(), out);
}

IVBANDIT_INLINE void KernelReading::write_gap_variances(const Gaps& gaps, GapVariance* out) {
  if (is_split_ && split_.write_gap_variances(*posterior_, gaps.leaders, out)) return;
  leave_split();
  gaps_.write(*posterior_, *rounds_, arms_, gaps.slopes, nuisance(), gaps.leaders, out);
}

IVBANDIT_INLINE Scratch::Block KernelReading::joint_root(Index round, double* own) {
  leave_split();
  const Index K = rounds_->arms;
  for (Index a = 0; a < K; ++a)
    own[a] = posterior_->per_residual * arms_.residuals()[round * K + a];
  const auto design = arms_.design();
  const Index p = design.cols();
  auto loadings = loadings_.matrix(K, p);
  loadings.setZero();
  add_product(design.middleRows(round * K, K), posterior_->root.bottomRightCorner(p, p), loadings);
  if (p <= K) return loadings;
  auto joint = joint_.matrix(K, K);
  joint.setZero();
  add_product_transposed(loadings, loadings, joint);
  factor_semidefinite(joint);
  return joint;
}

IVBANDIT_INLINE void KernelReading::write_nuisance() {
  const Posterior& posterior = *posterior_;
  const Rounds& rounds = *rounds_;
  const Index K = rounds.arms;
  auto features = nuisance();
  const NoiseFeatures& noise = posterior.nuisance_features;
  const Index known = std::min(features.cols(), size_of(noise.controls) + size_of(noise.duals));
  const auto round_at = [&](Index i) {
    return PlayedRound{rounds.context(i), {}, rounds.instruments_of(i), {}, 0};
  };
  noise.write(round_at, features.leftCols(known), points_);
  for (Index i = 0; i < rounds.size; ++i) {
    // The policy's mean features are not known yet. Those of the likely choice stand in.
    const auto worth = [&](Index a) {
      return rounds.value_of(i, a) *
             (arms_.scores()[i * K + a] + posterior.centre / posterior.scale);
    };
    Index likely = 0;
    for (Index a = 1; a < K; ++a) likely = worth(a) > worth(likely) ? a : likely;
    const Index expected = features.cols() - known;
    features.row(i).tail(expected) = arms_.design().row(i * K + likely).tail(expected);
    features.row(i) -= posterior.nuisance_centre.transpose();
  }
}

}  // namespace ivbandit::detail
