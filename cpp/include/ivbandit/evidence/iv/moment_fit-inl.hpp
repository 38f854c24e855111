#pragma once

#include "ivbandit/base/waiting.hpp"
#include "ivbandit/evidence/iv/moment_fit.hpp"
#include "ivbandit/evidence/iv/second_stage.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/ridge.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE MomentFit::MomentFit(const FeatureSolver& sums, const Sample& kept,
                                     const IVSettings& settings, const Design& design,
                                     const Execution& execution)
    : sums_(sums),
      execution_(execution),
      D_(sums.primal().size()),
      n_(sums.weight()),
      lambda_dual_(settings.lambda_dual.value_or(design.first_stage.ridge / n_)),
      view_(sums, kept, lambda_dual_, !settings.lambda_dual || !settings.lambda_primal, execution) {
  const Index m = view_.cross().cols() - 1;
  corrected_ = {view_.cross().bottomRightCorner(D_ + 1, m).transpose(), Matrix::Identity(m, m), {}};
  if (!settings.lambda_dual) jackknife();
  if (settings.lambda_primal) {
    solve_with_ridge(*settings.lambda_primal);
  } else {
    solve_with_evidence(design, settings.uses_leftovers());
  }
}

IVBANDIT_INLINE KernelFunction MomentFit::function() const {
  return {sums_.primal(), beta_, level_ - beta_.dot(view_.mean().tail(D_ + 1).head(D_))};
}

IVBANDIT_INLINE void MomentFit::jackknife() {
  Matrix own = zeros(D_ + 1, D_ + 1);
  view_.each_block([&](const FirstStageView::Block& block) {
    const Vector roots = (block.weights.cwiseProduct(block.own_share) / n_).cwiseSqrt();
    add_lower_products(roots.asDiagonal() * block.left.rightCols(D_ + 1), own);
  });
  mirror_lower(own);
  // Exact features may come in any units. Landmark features are in those of the prior already.
  Vector unit = Vector::Ones(D_ + 1);
  Vector variances = sums_.moments().scatter().diagonal().tail(D_ + 1).head(D_) / n_;
  if (const auto& landmarks = sums_.primal().landmarks()) {
    variances.tail(landmarks->size()).setConstant(variances.tail(landmarks->size()).sum());
  }
  unit.head(D_) = (variances.array() > 0).select(variances.array().rsqrt(), 1);
  corrected_ =
      in_one_step(execution_, D_, remove_own_terms, Matrix(corrected_.Ab * unit.asDiagonal()),
                  Matrix(unit.asDiagonal() * own * unit.asDiagonal()));
  corrected_.Ab = corrected_.Ab * unit.cwiseInverse().asDiagonal();
  corrected_.of_own = corrected_.of_own * unit.head(D_).asDiagonal();
}

IVBANDIT_INLINE void MomentFit::set_gain(const Matrix& gain) {
  const auto rest = gain.rightCols(gain.cols() - 1);
  sensitivity_.by_moments =
      side_by_side(gain.col(0), product(rest, corrected_.of_moments, execution_));
  if (corrected_.of_own.size() > 0)
    sensitivity_.by_own = product(rest, corrected_.of_own, execution_);
}

IVBANDIT_INLINE void MomentFit::solve_with_ridge(double lambda) {
  Matrix Ab(1 + corrected_.Ab.rows(), D_ + 1);
  Ab << view_.cross().col(0).tail(D_ + 1).transpose(), corrected_.Ab;
  const Matrix gain =
      solve_ridge(Ab.leftCols(D_), Matrix::Identity(Ab.rows(), Ab.rows()), lambda, execution_);
  Matrix lift(1 + D_, D_);  // From beta to [level, beta].
  lift << view_.mean().tail(D_ + 1).head(D_).transpose(), Matrix::Identity(D_, D_);
  beta_ = product(gain, Ab.col(D_));
  level_ = lift.row(0).dot(beta_);
  lambda_primal_ = lambda;
  set_gain(product(lift, gain, execution_));
  const Matrix resolved = product(gain, Ab.leftCols(D_), execution_);
  sensitivity_.degrees_of_freedom = resolved.trace();
  // The ridge acts as the prior N(0, noise / (n lambda)).
  sensitivity_.prior_by_noise = true;
  sensitivity_.per_residual = lambda > 0 ? 1 / (n_ * lambda) : 0;
  sensitivity_.prior_part =
      sensitivity_.per_residual *
      squares_of((lift - product(lift, resolved, execution_)).transpose(), execution_);
}

IVBANDIT_INLINE void MomentFit::solve_with_evidence(const Design& design, bool use_leftovers) {
  const Features& features = *design.primal;
  const Index all = view_.mean().size();
  const Matrix scatter = sums_.moments().symmetric_scatter().bottomRightCorner(all, all);
  const double variance = scatter(all - 1, all - 1) / n_;
  const double deviation = variance > 0 ? std::sqrt(variance) : 1;
  Vector unit = Vector::Ones(all);  // To standard units.
  unit.tail(D_ + 1) << features.unit(), 1 / deviation;
  const Matrix squares = unit.asDiagonal() * scatter * unit.asDiagonal();
  const Matrix moments = std::sqrt(n_) *
                         view_.cross().rightCols(view_.cross().cols() - 1).transpose() *
                         unit.asDiagonal();
  SecondStage stage{std::sqrt(n_) * corrected_.Ab * unit.tail(D_ + 1).asDiagonal(),
                    squares.bottomRightCorner(D_ + 1, D_ + 1),
                    {},
                    n_,
                    std::min(static_cast<double>(moments.rows()), n_ / 2),
                    design.separable};
  if (use_leftovers) stage.leftovers = squares - squares_of(moments);
  Model model = stage.model(features.groups());
  if (!features.map().landmarks()) {
    // From a narrow start the evidence would never discover a feature in small units.
    const double least = least_positive(stage.squares.diagonal().head(D_) / n_);
    model.blocks.back().variance.value = std::clamp(1 / least, 1.0, Variance::kMost);
  }
  const ModelFit fit = solve(model, {kTuning.second_stage_steps}, execution_);
  const double noise = model.sources[0].noise.value;
  const Vector to_raw = deviation * features.unit();
  beta_ = to_raw.cwiseProduct(fit.mean.bottomRows(D_));
  level_ = view_.mean()[all - 1];
  sensitivity_.degrees_of_freedom =
      1 + fit.degrees_of_freedom.tail(length(features.groups())).sum();
  const double last_variance = model.blocks.back().variance.value;
  sensitivity_.per_residual = D_ == 0 ? 0 : last_variance * std::pow(to_raw[D_ - 1], 2);
  lambda_primal_ = D_ == 0 ? 0 : noise * deviation * deviation / (n_ * sensitivity_.per_residual);

  // (P, 1 + D): the covariance of theta with [level, beta], the latter in raw units.
  const Matrix linked =
      side_by_side(Vector::Zero(model.size()),
                   times_own_transpose(fit.root).rightCols(D_) * to_raw.asDiagonal());
  const Matrix gain = product(stage.Ab.leftCols(D_), linked.bottomRows(D_)).transpose();
  set_gain(side_by_side(Vector::Unit(1 + D_, 0), gain * (std::sqrt(n_) / (deviation * noise))));
  sensitivity_.prior_part = squares_of(model.prior_precision().cwiseSqrt().asDiagonal() * linked);
  if (use_leftovers) {
    const auto to_standard = unit.head(all - 1).asDiagonal();
    sensitivity_.leftover_slopes = deviation * (to_standard * stage.leftover_part(fit.mean));
    sensitivity_.by_leftovers = stage.leftover_part(linked).transpose() * to_standard;
    sensitivity_.by_leftovers /= deviation * model.sources[1].noise.value;
  }
  const Vector to_raw_sums = (deviation * unit.tail(D_ + 1)).cwiseInverse();
  information_ = {to_raw_sums.asDiagonal() * marginal_information(model, stage.nuisance()) *
                      to_raw_sums.asDiagonal(),
                  view_.mean().tail(D_ + 1), n_ / (noise * deviation * deviation), n_, variance};
}

IVBANDIT_INLINE Matrix MomentFit::marginal_information(const Model& model, Index nuisance) {
  Matrix total = model.information();
  total.diagonal().head(nuisance) += model.prior_precision().head(nuisance);
  const Picks rest = Picks().run(nuisance, total.rows() - nuisance);
  return picked(total, rest) - explained(total, rest, Picks().run(0, nuisance));
}

}  // namespace ivbandit::detail
