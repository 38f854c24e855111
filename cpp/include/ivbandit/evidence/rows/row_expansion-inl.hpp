#pragma once

#include <utility>

#include "ivbandit/evidence/rows/row_expansion.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/rank_one.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE ArmFit::ArmFit(ArmPosterior& posterior, ArmVariances& variances,
                               const RowDesign& design, const RowSums& older, const RowSums& logged,
                               const Catalogue& catalogue, Steps& steps)
    : posterior_(posterior),
      features_(*posterior.features),
      variances_(variances),
      design_(design),
      older_(older),
      logged_(logged.features ? &logged.pooled : nullptr),
      steps_(steps),
      usual_(posterior.usual_variances()),
      pairs_of_(features_.size()) {
  for (Index k = 0; k < features_.pairs(); ++k) pairs_of_[features_.context_of[k]].push_back(k);
  std::vector<ArmKey> keys;
  keys.reserve(posterior.own_parts.size());
  for (const auto& [key, part] : posterior.own_parts) keys.push_back(key);
  psi_ = features_.reads_actions() ? features_.action(catalogue.rows(keys)).transpose()
                                   : Matrix(Matrix::Ones(1, length(keys)));
}

IVBANDIT_INLINE void ArmFit::plan(Vector scores, Index variance_steps) {
  scores_ = std::move(scores);
  variance_steps_ = variance_steps;
  plan_pass();
}

IVBANDIT_INLINE void ArmFit::plan_pass() {
  const Index D = features_.size();
  const Index P = features_.pairs();
  if (!settled_) {
    working_.emplace(design_.rows(), posterior_, scores_);
    design_.plan_sums(*working_, older_, sums_);
  }
  steps_.then(design_.cost_of_pass(), [this] { start_solve(); });
  each_own_part(cost_of_part(features_), &ArmFit::integrate_out);
  steps_.then(P * P * P, [this] { solve_shared(); });
  each_own_part(Steps::kTouch * (D * D + P * P / D), &ArmFit::complete);
  steps_.then(design_.cost_of_pass(), [this] {
    if (!end_pass()) plan_pass();
  });
}

IVBANDIT_INLINE void ArmFit::each_own_part(Index cost,
                                           void (ArmFit::*work)(ArmKey, OwnPart&, Index)) {
  Index a = 0;
  for (auto& arm : posterior_.own_parts)
    steps_.then(cost,
                [this, work, &arm, place = a++] { (this->*work)(arm.first, arm.second, place); });
}

IVBANDIT_INLINE bool ArmFit::end_pass() {
  constexpr Index kMostPasses = 30;
  constexpr Index kFullSteps = 5;
  constexpr double kLongestMove = 3;  // Of a score in one step. A link punishes a longer one.
  const WorkingRows& working = *working_;
  Vector residuals =
      working.targets - design_.smooth_scores(posterior_) - design_.level_scores(posterior_);
  const double before = residuals.cwiseAbs2().dot(working.weights);
  fit_levels(design_, older_, logged_, working.weights, prior(TensorBlocks::kSharedLevels),
             residuals, posterior_, tallies_);
  measure_noise(before - residuals.cwiseAbs2().dot(working.weights));

  const Vector move = working.targets - residuals - scores_;
  settled_ = posterior_.is_linear() ||
             move.cwiseAbs2().dot(working.weights) <=
                 kTensorTuning.settled_move * posterior_.noise * tallies_.degrees.sum();
  if (pass_ >= kMostPasses || (settled_ && pass_ >= variance_steps_)) return true;
  if (pass_ < variance_steps_) update_variances();
  // Steps by the expected weights can overshoot for ever, unless they shorten.
  const double share = posterior_.power && pass_ > kFullSteps ? 0.5 : 1;
  scores_ += share * move.cwiseMax(-kLongestMove).cwiseMin(kLongestMove);
  ++pass_;
  return false;
}

IVBANDIT_INLINE Vector ArmFit::pair_variances() const {
  return Vector::NullaryExpr(features_.pairs(),
                             [&](Index k) { return prior(features_.group_of_pair(k)); });
}

IVBANDIT_INLINE void ArmFit::start_solve() {
  const Index D = features_.size();
  const Index P = features_.pairs();
  if (!settled_ || !features_.levels().empty())
    design_.set_targets(working_->weights, working_->targets - design_.level_scores(posterior_),
                        older_, sums_);
  posterior_.own_variances.resize(D);
  for (Index i = 0; i < D; ++i) posterior_.own_variances[i] = prior(own_group(i));
  posterior_.own_level_variance = prior(TensorBlocks::kOwnLevels);
  lambda_ = posterior_.own_variances.cwiseInverse();
  price_what_is_left_out();
  determined_.resize(D, psi_.cols());

  const Matrix& pooled = sums_.pooled.squares;
  precision_ = pooled.topLeftCorner(P, P) * (1 / posterior_.noise);
  theta_ = pooled.col(P).head(P) / posterior_.noise;
  precision_.diagonal() += pair_variances().cwiseInverse();
  if (logged_ == nullptr) return;
  // No arm has a part of its own where there is a log.
  if (pass_ == 0) {
    posterior_.trust = sums_.rows() > 0
                           ? Trust::weighed(logged_->squares, pooled / posterior_.noise,
                                            pair_variances(), steps_.execution())
                           : Trust();
  }
  const Matrix told =
      posterior_.trust->tempered(logged_->squares, pair_variances(), steps_.execution());
  precision_ += told.topLeftCorner(P, P);
  theta_ += told.col(P).head(P);
}

IVBANDIT_INLINE void ArmFit::integrate_out(ArmKey key, OwnPart& part, Index a) {
  const Execution& execution = steps_.execution();
  const Index D = features_.size();
  const Matrix& squares = sums_.own.at(key).squares;
  Matrix H = squares.topLeftCorner(D, D) * (1 / part.noise);
  H.diagonal() += lambda_;
  const Matrix root = inverse_root(definite_root(H, execution), execution);
  part.root = PackedRoot<float>(root);
  H = times_own_transpose(root, execution);
  part.mean = product(H, squares.col(D).head(D)) / part.noise;
  for (Index j = 0; j < D; ++j) H.col(j).array() *= -lambda_[j] * lambda_.array();
  H.diagonal() += lambda_;
  determined_.col(a) = H.diagonal().cwiseQuotient(lambda_).cwiseMax(0);
  features_.add_lifted_form(H, psi_.col(a), precision_);
  features_.add_lifted(lambda_.cwiseProduct(part.mean), psi_.col(a), theta_);
}

IVBANDIT_INLINE void ArmFit::solve_shared() {
  const Execution& execution = steps_.execution();
  const Matrix L = definite_root(precision_, execution);
  solve_definite(L, theta_);
  posterior_.covariance = times_own_transpose(inverse_root(L, execution), execution);
  posterior_.fitted_shared = posterior_.shared = theta_;
  tallies_ = {};
  for (Index k = 0; k < features_.pairs(); ++k) {
    const Index group = features_.group_of_pair(k);
    tallies_.add(group, theta_[k], 1 - posterior_.covariance(k, k) / prior(group));
  }
}

IVBANDIT_INLINE void ArmFit::complete(ArmKey /*key*/, OwnPart& part, Index a) {
  const Matrix& S = posterior_.covariance;
  const auto psi = psi_.col(a);
  const Vector common = features_.lowered(theta_, psi);
  part.mean += covariance_times(part.root, lambda_.cwiseProduct(common));
  for (Index i = 0; i < features_.size(); ++i) {
    // What theta leaves open takes from what the rows determine of w_a. This is exact where the
    // features are orthogonal.
    double open = 0;
    for (const Index k : pairs_of_[i]) {
      for (const Index l : pairs_of_[i])
        open += psi[features_.action_of[k]] * S(l, k) * psi[features_.action_of[l]];
    }
    const double share = determined_(i, a);
    tallies_.add(own_group(i), part.mean[i] - common[i], share * (1 - share * lambda_[i] * open));
  }
}

IVBANDIT_INLINE void ArmFit::price_what_is_left_out() {
  const auto of_context = [&](Index g) {
    return prior(TensorBlocks::shared(g, 0)) + (psi_.cols() > 0 ? prior(TensorBlocks::own(g)) : 0);
  };
  const auto finest = [](const AdaptiveFeatures& of) { return of.group_of(of.size() - 1); };
  posterior_.per_context_left_out = {of_context(finest(features_.context)),
                                     of_context(AdaptiveFeatures::kLinear)};
  posterior_.per_action_left_out = {prior(TensorBlocks::shared(0, finest(features_.action))),
                                    prior(TensorBlocks::shared(0, AdaptiveFeatures::kLinear))};
}

IVBANDIT_INLINE double ArmFit::usual_noise(const PartSums& live) const {
  constexpr double kLeastRows = 8;
  if (logged_ == nullptr || live.rows < kLeastRows) return variances_.usual_noise;
  const Index P = live.features();
  const double mean = live.squares(0, P) / live.squares(0, 0);  // The first pair is the constant.
  const double variance = live.residual_squares(mean * Vector::Unit(P, 0)) / live.rows;
  return variance > 0 ? std::min(variance, variances_.usual_noise) : variances_.usual_noise;
}

IVBANDIT_INLINE void ArmFit::measure_noise(double explained) {
  double squares = sums_.pooled.residual_squares(posterior_.shared) - explained;
  Index a = 0;
  for (auto& [key, part] : posterior_.own_parts) {
    const PartSums& own = sums_.own.at(key);
    squares += part.squares = own.residual_squares(part.mean);
    part.residual_rows = std::max(own.rows - determined_.col(a++).sum(), 0.0);
  }
  const double degrees = tallies_.degrees.sum();
  const Index P = features_.pairs();
  const double used =  // By the live rows.
      logged_ == nullptr
          ? degrees
          : posterior_.covariance.cwiseProduct(sums_.pooled.squares.topLeftCorner(P, P)).sum() /
                posterior_.noise;
  const double strength = kTensorTuning.noise_strength;
  measured_noise_ = (std::max(squares, 0.0) + strength * usual_noise(sums_.pooled)) /
                    (std::max(sums_.rows() - used, 0.0) + strength);
  posterior_.degrees_of_freedom =
      std::max(degrees / (features_.reads_actions() ? 1 : static_cast<double>(psi_.cols())), 1.0);
}

IVBANDIT_INLINE void ArmFit::update_variances() {
  Vector& multiples = variances_.multiples;
  const auto measured = [&](Index g) {
    const double degrees = tallies_.degrees[g];
    return std::max(degrees > 0 ? tallies_.squares[g] / usual_[g] / degrees : 0,
                    kTensorTuning.least_multiple);
  };
  for (Index g = 0; g < TensorBlocks::kCount; ++g) {
    if (g == TensorBlocks::shared(0, 0)) continue;
    const double degrees = tallies_.degrees[g];
    const bool of_levels = TensorBlocks::ignores_context(g);
    const double share =
        degrees / (degrees + (of_levels ? kTensorTuning.level_strength : kTensorTuning.strength));
    multiples[g] = of_levels ? 1 + share * (measured(g) - 1) : std::pow(measured(g), share);
  }
  // Arms whose levels differ much are likely to differ in places that were never tried, too.
  const double least = std::min(measured(TensorBlocks::own(AdaptiveFeatures::kLevel)), 1.0);
  for (Index g = AdaptiveFeatures::kCoarse; g < TensorBlocks::kKinds; ++g)
    multiples[TensorBlocks::own(g)] = std::max(multiples[TensorBlocks::own(g)], least);
  if (posterior_.learns_noise()) posterior_.noise = variances_.noise = measured_noise_;
  for (auto& [key, part] : posterior_.own_parts) part.noise = posterior_.noise_of(part);
}

}  // namespace ivbandit::detail
