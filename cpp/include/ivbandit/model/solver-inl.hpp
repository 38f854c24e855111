#pragma once

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/linalg/rank_one.hpp"
#include "ivbandit/linalg/substitution.hpp"
#include "ivbandit/model/solver.hpp"
#include "ivbandit/model/tensor_features.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE ModelSolver::ModelSolver(Model& model, Expansion* expansion, const Effort& effort,
                                         Steps& steps)
    : model_(model),
      expansion_(expansion),
      limits_(expansion != nullptr ? expansion->limits()
                                   : Expansion::Limits{1, 1 + effort.variance_steps}),
      effort_(effort),
      steps_(steps),
      pairs_of_(model.size(true)),
      longest_move_(limits_.longest_move) {
  for (Index k = 0; !model.keyed.empty() && k < model.tensor->pairs(); ++k)
    pairs_of_[model.tensor->context_of[k]].push_back(k);
  plan_pass();
}

IVBANDIT_INLINE void ModelSolver::plan_pass() {
  if (expansion_ != nullptr) expansion_->plan(model_, !settled_, steps_);
  for (Index step = 0; step < effort_.steps_a_pass; ++step) {
    plan_solve();
    steps_.then([this] { model_.update_variances(fit_, steps_.execution()); });
  }
  plan_solve();
  steps_.then([this] {
    if (!end_pass()) plan_pass();
  });
}

IVBANDIT_INLINE void ModelSolver::plan_solve() {
  const Index D = model_.size(true);
  const Index P = model_.size();
  const Index keys = length(model_.keyed);
  steps_.then([this] { start_solve(); });
  for (Index key = 0; key < keys; ++key)
    steps_.then(cost_of_key(D, P), [this, key] { integrate_out(key); });
  steps_.then(P * P * P, [this] { solve_shared(); });
  for (Index key = 0; key < keys; ++key)
    steps_.then(Steps::kTouch * (D * D + P * P / D), [this, key] { complete(key); });
}

IVBANDIT_INLINE void ModelSolver::start_solve() {
  prior_ = model_.prior_precision();
  lambda_ = model_.prior_precision(true);
  const Index P = prior_.size();
  std::optional<Trust>& trust = model_.trust;
  information_ = model_.information(length(model_.sources) - (trust ? 1 : 0));
  if (trust) {
    const Matrix& log = model_.sources.back().normal;
    const Vector variances = prior_.cwiseInverse();
    if (effort_.weighing_pass == pass_)
      trust = Trust::weighed(log, information_, variances, variances, Trust::kOfLog,
                             steps_.execution());
    information_ += trust->tempered(log, variances, steps_.execution());
  }
  precision().diagonal() += prior_;
  fit_.mean = information_.topRightCorner(P, model_.targets);
  fit_.keyed.resize(model_.keyed.size());
  if (!model_.local) return;
  // The solve is then for the step from its point, so that rounding shrinks with the step.
  fit_.mean += model_.local->downhill - product(precision(), model_.local->at);
  precision() += model_.local->curvature;
}

IVBANDIT_INLINE void ModelSolver::integrate_out(Index key) {
  const Execution& execution = steps_.execution();
  const auto& [normal, noise, psi] = model_.keyed[key];
  KeyedFit& own = fit_.keyed[key];
  const Index D = lambda_.size();
  Matrix H = normal->topLeftCorner(D, D) * (1 / noise);
  H.diagonal() += lambda_;
  const Matrix root = inverse_root(definite_root(H, execution), execution);
  own.root = PackedRoot<float>(root);
  H = times_own_transpose(root, execution);
  own.mean = product(H, normal->col(D).head(D)) / noise;
  for (Index j = 0; j < D; ++j) H.col(j).array() *= -lambda_[j] * lambda_.array();
  H.diagonal() += lambda_;
  own.determined = H.diagonal().cwiseQuotient(lambda_).cwiseMax(0);
  model_.tensor->add_lifted_form(H, psi, precision());
  model_.tensor->add_lifted(lambda_.cwiseProduct(own.mean), psi, fit_.mean.col(0));
}

IVBANDIT_INLINE void ModelSolver::solve_shared() {
  factor_ = definite_root(precision(), steps_.execution());
  solve_lower(factor_, fit_.mean);
  fit_.decrement = fit_.mean.squaredNorm();
  solve_lower_transposed(factor_, fit_.mean);
  // Steps from a local source need no covariance, so that waits for the last of them.
  if (model_.local) {
    fit_.mean += model_.local->at;
  } else {
    invert();
  }
}

IVBANDIT_INLINE void ModelSolver::invert() {
  fit_.root = inverse_root(factor_, steps_.execution());
  if (model_.tensor != nullptr)
    fit_.covariance = times_own_transpose(fit_.root, steps_.execution());
  Vector variances = Vector::Zero(prior_.size());
  for (Index j = 0; j < variances.size(); ++j)
    variances.head(j + 1) += fit_.root.col(j).head(j + 1).cwiseAbs2();
  fit_.squares = fit_.degrees_of_freedom = Vector::Zero(length(model_.blocks));
  for (Index b = 0; b < length(model_.blocks); ++b) {
    if (model_.blocks[b].keyed) continue;
    for (const Index k : model_.blocks[b].coefficients)
      fit_.tally(b, fit_.mean.row(k).squaredNorm(), 1 - prior_[k] * variances[k]);
  }
}

IVBANDIT_INLINE void ModelSolver::complete(Index key) {
  const TensorFeatures& features = *model_.tensor;
  const Vector& psi = model_.keyed[key].psi;
  KeyedFit& own = fit_.keyed[key];
  const Vector common = features.lowered(fit_.mean.col(0), psi);
  own.mean += covariance_times(own.root, lambda_.cwiseProduct(common));
  for (Index b = 0; b < length(model_.blocks); ++b) {
    if (!model_.blocks[b].keyed) continue;
    for (const Index i : model_.blocks[b].coefficients) {
      // What theta leaves open takes from what the rows determine of w_a. This is exact where the
      // features are orthogonal.
      double open = 0;
      for (const Index k : pairs_of_[i]) {
        for (const Index l : pairs_of_[i])
          open += psi[features.action_of[k]] * fit_.covariance(l, k) * psi[features.action_of[l]];
      }
      const double share = own.determined[i];
      const double gap = own.mean[i] - common[i];
      fit_.tally(b, gap * gap, share * (1 - share * lambda_[i] * open));
    }
  }
}

IVBANDIT_INLINE bool ModelSolver::end_pass() {
  const Move move = expansion_ != nullptr ? expansion_->measure(model_, fit_) : Move();
  settled_ = move.length <= move.tolerance && pass_ + 1 >= limits_.least_passes;
  const bool tunes = pass_ < effort_.variance_steps;
  const bool exhausted = pass_ + 1 >= limits_.most_passes;
  const double share = (settled_ && !tunes) || exhausted ? 0 : safe_share(move);
  if (share == 0) {
    fit_.converged = settled_ || !exhausted;
    if (model_.local && !settled_) fit_.mean = model_.local->at;
    if (model_.local) invert();
    return true;
  }
  if (tunes) model_.update_variances(fit_, steps_.execution());
  if (expansion_ != nullptr) {
    if (tunes) expansion_->follow_variances(model_, fit_);
    expansion_->advance(share);
  }
  ++pass_;
  return false;
}

IVBANDIT_INLINE double ModelSolver::safe_share(const Move& move) {
  const double allowed = move.longest > 0 ? longest_move_ / move.longest : kInfinity;
  const std::optional<double> present = expansion_ != nullptr ? expansion_->loss(0) : std::nullopt;
  if (!present) {
    const bool overshot =
        pass_ >= kTuning.undamped_passes && !settled_ && move.length > last_length_;
    damping_ *= overshot ? kTuning.damping : 1;
    last_length_ = move.length;
    return std::min(damping_, allowed);
  }
  double share = std::min(1.0, allowed);
  while (
      !(expansion_->loss(share) <= *present - kTuning.sufficient_decrease * share * move.length)) {
    share /= 2;
    if (!(share > kTuning.shortest_step)) return 0;
  }
  // The limit doubles for as long as it is what holds the steps back.
  longest_move_ = share == allowed ? 2 * longest_move_ : limits_.longest_move;
  return share;
}

IVBANDIT_INLINE ModelFit solve(Model& model, const Effort& effort, const Execution& execution,
                               Expansion* expansion) {
  Steps steps;
  ModelSolver solver(model, expansion, effort, steps);
  steps.run(execution);
  return std::move(solver.fit());
}

}  // namespace ivbandit::detail
