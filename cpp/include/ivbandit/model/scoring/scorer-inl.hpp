#pragma once

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/scoring/scorer.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Scorer::write_scores(const Posterior& posterior, const Rounds& all,
                                          double* scores, double* errors,
                                          const Execution& execution) {
  for_blocks(all.size, rounds_a_block(all), [&](Index first, Index count) {
    execution.checkpoint();
    Eigen::Map<Vector> z(scores + first * all.arms, count * all.arms);
    z.setConstant(posterior.offset);
    if (!posterior.empty()) {
      arms_.read(posterior, all.segment(first, count));
      z += posterior.scale * arms_.scores();
    }
    if (errors == nullptr) return;
    Eigen::Map<Vector> error(errors + first * all.arms, z.size());
    error.setConstant(posterior.scale * posterior.error_scale);
    if (!posterior.empty()) error.array() *= arms_.variances().array().sqrt();
  });
}

IVBANDIT_INLINE void Scorer::write_worths(double* out) {
  if (is_split_) {
    split_.write_scores(*posterior_, out);
  } else {
    table(out) = arms_.scores();
  }
  for (Index i = 0; i < rounds.size; ++i) to_worths(i, out + i * rounds.arms);
}

IVBANDIT_INLINE void Scorer::write_bounds(double width, double* out) {
  leave_split();
  if (posterior_->confidence_set) {
    set_.write_bounds(posterior_->confidence_set, rounds, out);
  } else {
    table(out) = (width * posterior_->error_scale) * arms_.variances().cwiseSqrt();
    for (Index row = 0; row < table(out).size() && rounds.has_prices(); ++row)
      out[row] = std::copysign(out[row], rounds.value_of(row / rounds.arms, row % rounds.arms));
    table(out) += arms_.scores();
  }
  for (Index i = 0; i < rounds.size; ++i) to_worths(i, out + i * rounds.arms);
}

IVBANDIT_INLINE Span<GapVariance> Scorer::gap_variances(const double* worths, double /*reach*/) {
  const Index K = rounds.arms;
  leaders_.resize(rounds.size);
  for (Index i = 0; i < rounds.size; ++i, worths += K)
    leaders_[i] = std::max_element(worths, worths + K) - worths;
  gap_variances_.assign(rounds.size * K, {});
  if (!is_split_ || !split_.write_gap_variances(*posterior_, leaders_, gap_variances_.data())) {
    leave_split();
    gaps_.write(*posterior_, rounds, arms_, slopes(), nuisance(), leaders_, gap_variances_.data());
  }
  const double square = posterior_->error_scale * posterior_->error_scale;
  for (Index k = 0; k < length(gap_variances_) && square != 1; ++k)
    gap_variances_[k].posterior *= square;
  return {gap_variances_.data(), length(gap_variances_)};
}

IVBANDIT_INLINE MatrixIn Scorer::draws(Index round, Index count, double width, std::uint64_t seed) {
  constexpr double kNegligible = 1e-12;  // A smaller residual variance is rounding.
  leave_split();
  const Index K = rounds.arms;
  Random random(seed);
  const auto root = root_of_arms(round);
  auto normals = normals_.matrix(root.cols(), count);
  for (Index k = 0; k < count; ++k)
    std::generate_n(normals.col(k).data(), normals.rows(), [&] { return random.normal(); });
  auto result = draws_.matrix(K, count);
  result.setZero();
  add_product(root, normals, result);
  for (Index a = 0; a < K; ++a) {
    const double residual = posterior_->per_residual * arms_.residuals()[round * K + a];
    for (Index k = 0; k < count && residual > kNegligible; ++k)
      result(a, k) += std::sqrt(residual) * random.normal();
  }
  const auto scores = arms_.scores();
  for (Index k = 0; k < count; ++k) {
    result.col(k) = scores.segment(round * K, K) + width * posterior_->error_scale * result.col(k);
    to_worths(round, result.col(k).data());
  }
  return result;
}

IVBANDIT_INLINE Eigen::Map<Vector> Scorer::table(double* data) const {
  return {data, rounds.size * rounds.arms};
}

IVBANDIT_INLINE void Scorer::read(const Posterior& posterior, Index id) {
  posterior_ = &posterior;
  first_id = id;
  degrees_of_freedom = posterior.degrees_of_freedom;
  precision = posterior.precision;
  certified_width = posterior.certified_width;
  if (!is_split_) arms_.read(posterior, rounds);
  if (rounds.has_prices()) write_shared_scores();
}

IVBANDIT_INLINE void Scorer::write_shared_scores() {
  const Posterior& posterior = *posterior_;
  const Index K = rounds.arms;
  auto shared = shared_scores_.vector(rounds.size);
  shared.setConstant(posterior.offset / posterior.scale);
  if (posterior.nuisance() == 0) return;
  auto features = nuisance();
  const NoiseFeatures& noise = posterior.noise;
  const Index known = std::min(features.cols(), size_of(noise.controls) + size_of(noise.duals));
  const auto round_at = [&](Index i) {
    return PlayedRound{rounds.context(i), {}, rounds.instruments_of(i), {}, 0};
  };
  noise.write(round_at, features.leftCols(known), points_);
  for (Index i = 0; i < rounds.size; ++i) {
    // The policy's mean features are not known yet. Those of the likely choice stand in.
    const auto worth = [&](Index a) {
      return rounds.value_of(i, a) * (arms_.scores()[i * K + a] + shared[i]);
    };
    Index likely = 0;
    for (Index a = 1; a < K; ++a) likely = worth(a) > worth(likely) ? a : likely;
    const Index expected = features.cols() - known;
    features.row(i).tail(expected) = arms_.design().row(i * K + likely).tail(expected);
    features.row(i) -= posterior.nuisance_centre.transpose();
    shared[i] += features.row(i).dot(posterior.mean.head(features.cols()));
  }
}

IVBANDIT_INLINE void Scorer::to_worths(Index i, double* scores) {
  if (rounds.has_prices()) {
    const double shared = shared_scores_.vector(rounds.size)[i];
    const double scale = posterior_->scale;
    posterior_->family.with_rules([&](auto rules) {
      for (Index a = 0; a < rounds.arms; ++a)
        scores[a] = posterior_->unit * rules.mean(scale * (scores[a] + shared)) / scale;
    });
  }
  rounds.apply_prices(i, posterior_->scale, scores);
}

IVBANDIT_INLINE Span<double> Scorer::slopes() {
  if (!rounds.has_prices()) return {};
  auto result = slopes_.vector(rounds.size * rounds.arms);
  for (Index row = 0; row < result.size(); ++row) {
    const Index i = row / rounds.arms;
    const double score = arms_.scores()[row] + shared_scores_.vector(rounds.size)[i];
    result[row] = rounds.value_of(i, row % rounds.arms) * posterior_->unit *
                  posterior_->family.slope(posterior_->scale * score);
  }
  return {result.data(), result.size()};
}

IVBANDIT_INLINE Scratch::Block Scorer::root_of_arms(Index round) {
  const Index K = rounds.arms;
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

}  // namespace ivbandit::detail
