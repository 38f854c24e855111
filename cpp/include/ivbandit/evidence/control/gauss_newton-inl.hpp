#pragma once

#include "ivbandit/evidence/control/control_tuning.hpp"
#include "ivbandit/evidence/control/gauss_newton.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void ControlFunction::GaussNewton::plan(Model& model, bool /*has_moved*/,
                                                        Steps& steps) {
  steps.then([this, &model] {
    at_ = function_.linearise(state_, given_variances_);
    if (state_.response.power && given_variances_.size() == 0 && function_.adopt_power(at_, state_))
      at_ = function_.linearise(state_, given_variances_);
    expand();
    model.sources.back() = Source::exact(step_.information);
  });
}

IVBANDIT_INLINE void ControlFunction::GaussNewton::expand() {
  const Execution& execution = function_.execution_;
  const LevelRows& levels = function_.first_stage_.levels;
  const Index N = function_.nuisance(state_.response);
  const Index P = function_.rows_.F.cols();
  roots_ = at_.precisions.cwiseSqrt();
  Matrix& J = at_.jacobian;
  Vector effects = Vector::Zero(J.rows());
  levels.add_effects(state_.effects, effects);
  J.col(N + P) =
      at_.residuals + product(J.leftCols(N + P), state_.all) + at_.slopes.cwiseProduct(effects);
  J = roots_.asDiagonal() * J;
  absorbed_ = levels.absorb(J, roots_.cwiseProduct(at_.slopes), 1 / kControlTuning.level_variance);
  Matrix S = squares_of(J, execution);
  if (levels.size() > 0) S += squares_of(absorbed_) / kControlTuning.level_variance;

  follows_ = S.topRightCorner(N, P + 1);
  if (N > 0)
    solve_definite(definite_root(S.topLeftCorner(N, N) + Matrix::Identity(N, N), execution),
                   follows_);
  step_.information = S.bottomRightCorner(P + 1, P + 1);
  add_product(S.bottomLeftCorner(P + 1, N), follows_, step_.information, -1);
  mirror_lower(step_.information);
}

IVBANDIT_INLINE Move ControlFunction::GaussNewton::measure(const Model& model, ModelFit& fit) {
  const Matrix& J = at_.jacobian;
  const Index N = follows_.rows();
  const Index P = fit.mean.rows();
  const Index errors = function_.Q_.cols();
  Vector contrast(N + P + 1);
  contrast.tail(P + 1) << -fit.mean, 1;
  contrast.head(N) = -product(follows_, contrast.tail(P + 1));
  step_.effects = product(absorbed_, contrast);
  measure_noise_and_misfit(model, fit, product(J, contrast));

  // The first stage's error is integrated out at each step, and is never part of the state.
  step_.all = -contrast.head(N + P);
  step_.all.segment(N - errors, errors).setZero();
  Vector effects = Vector::Zero(J.rows());
  function_.first_stage_.levels.add_effects(
      step_.effects - state_.effects - product(absorbed_.leftCols(N + P), state_.all - step_.all),
      effects);
  Vector move = product(J.leftCols(N + P), step_.all - state_.all) +
                roots_.cwiseProduct(at_.slopes).cwiseProduct(effects);
  move = (roots_.array() > 0).select(move.cwiseQuotient(roots_), 0);  // Of each row's mean.
  return {
      move.cwiseAbs2().dot(at_.precisions), kControlTuning.settled_move,
      state_.response.is_linear() ? 0 : move.cwiseQuotient(at_.slopes).lpNorm<Eigen::Infinity>()};
}

IVBANDIT_INLINE void ControlFunction::GaussNewton::measure_noise_and_misfit(const Model& model,
                                                                            const ModelFit& fit,
                                                                            const Vector& left) {
  constexpr double kLeastNoise = 1e-8;  // Exact rewards would leave the solve no digits.
  const auto nuisance = static_cast<double>(follows_.rows() - function_.Q_.cols());
  const Eigen::ArrayXd known =
      function_.first_stage_.levels.sums(roots_.cwiseProduct(at_.slopes).cwiseAbs2()) *
      kControlTuning.level_variance;
  const Vector& within = function_.rows_.within;
  const double squares =
      left.squaredNorm() + (within.size() > 0 ? within.cwiseQuotient(at_.variances).sum() : 0);
  const double rows = function_.rows_.weights.sum();
  const double degrees =
      std::min(fit.degrees_of_freedom.sum() + (known / (1 + known)).sum() + nuisance / 2, rows - 1);
  const double spare = std::max(rows - degrees, 0.0) + 1;
  step_.noise =
      std::max({(state_.noise * squares + kControlTuning.usual_noise / spare) / spare, kLeastNoise,
                kControlTuning.unrevealed_share * std::min(state_.noise * at_.hidden, 1.0)});
  const Vector precisions = model.prior_precision();
  step_.misfit = squares + fit.mean.col(0).cwiseAbs2().dot(precisions) - log_determinant(fit.root) -
                 precisions.array().log().sum() + nuisance + (1 + known).log().sum() +
                 step_.effects.squaredNorm() / kControlTuning.level_variance;
}

IVBANDIT_INLINE void ControlFunction::GaussNewton::advance(double share) {
  state_.all += share * (step_.all - state_.all);
  state_.effects += share * (step_.effects - state_.effects);
  if (state_.response.learns_noise() && given_variances_.size() == 0) state_.noise = step_.noise;
}

}  // namespace ivbandit::detail
