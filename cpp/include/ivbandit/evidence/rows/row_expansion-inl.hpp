#pragma once

#include <utility>

#include "ivbandit/evidence/rows/level_fit.hpp"
#include "ivbandit/evidence/rows/row_expansion.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE RowExpansion::RowExpansion(Posterior& posterior, RowVariances& variances,
                                           const RowDesign& design, const RowSums& older,
                                           const RowSums& logged, Vector scores)
    : posterior_(posterior),
      features_(*posterior.tensor),
      variances_(variances),
      design_(design),
      older_(older),
      logged_(logged.features ? &logged.pooled : nullptr),
      scores_(std::move(scores)) {}

IVBANDIT_INLINE Model RowExpansion::model(const Catalogue& catalogue) const {
  Model model;
  model.tensor = &features_;
  const Vector usual = posterior_.usual_variances();
  for (Index b = 0; b < TensorBlocks::kCount; ++b)
    model.blocks.push_back({variance_of(b, usual[b]), {}, b < TensorBlocks::kKinds});
  for (Index k = 0; k < features_.pairs(); ++k)
    model.blocks[features_.group_of_pair(k)].coefficients.push_back(k);
  for (Index i = 0; i < features_.size(); ++i)
    model.blocks[TensorBlocks::own(features_.context.group_of(i))].coefficients.push_back(i);

  const std::set<ArmKey> keys = posterior_.keyed.own_keys();
  const Matrix psi = features_.reads_actions() ? features_.action(catalogue.first_rows(keys))
                                               : Matrix(Matrix::Ones(length(keys), 1));
  for (auto& [key, part] : posterior_.keyed.own_parts) {
    Vector action = psi.row(length(model.keyed));
    if (is_named(key) && features_.reads_actions()) {
      const auto older = older_.own.find(key);
      // Sums that have been weighed may hold less than their rows.
      const double weight = older == older_.own.end()
                                ? 0
                                : older->second.squares(0, 0) * posterior_.variance(0) /
                                      std::pow(posterior_.slope(0), 2);
      if (Vector mean = design_.action_of(key, weight); mean.size() > 0) action = std::move(mean);
      part.action = action;
    }
    model.keyed.push_back({nullptr, 1, std::move(action)});
  }

  model.sources.emplace_back();
  if (logged_ == nullptr) return model;  // No arm has a part of its own where there is a log.
  model.sources.push_back(Source::exact(logged_->squares));
  model.trust.emplace();
  return model;
}

IVBANDIT_INLINE Variance RowExpansion::variance_of(Index block, double usual) const {
  const double multiple = variances_.multiples[block];
  if (multiple == 0) return Variance::exactly(Variance::kLeast * usual);
  // Blocks that follow the context are pooled by their logarithms. The spread of the arms' levels
  // is pooled as it is, since too small a guess would rule out arms untried.
  const bool of_levels = TensorBlocks::ignores_context(block);
  return {usual * multiple, usual,
          of_levels ? kTensorTuning.level_strength : kTensorTuning.strength,
          block == TensorBlocks::shared(0, 0), !of_levels};
}

IVBANDIT_INLINE void RowExpansion::set_switches(Model& model) {
  const Execution& execution = std::exchange(weighing_, nullptr)->execution();
  double within = sums_.pooled.within / model.sources[0].noise.value;
  for (const auto& [key, part] : posterior_.keyed.own_parts)
    within += sums_.own.at(key).within / part.noise;
  const Vector usual = posterior_.usual_variances();
  variances_.is_clear = variances_.set({model, sums_.rows(), within, execution}, features_,
                                       !model.keyed.empty(), usual);

  for (Index b = 0; b < TensorBlocks::kCount; ++b)
    model.blocks[b].variance = variance_of(b, usual[b]);
}

IVBANDIT_INLINE void RowExpansion::plan(Model& model, bool has_moved, Steps& steps) {
  if (has_moved && (!posterior_.is_linear() || !sums_.features)) {
    working_ = WorkingRows(design_.rows(), posterior_, scores_);
    design_.plan_sums(working_, older_, sums_);
  }
  steps.then(2 * design_.cost_of_pass(),
             [this, &model, has_moved] { write_sources(model, has_moved); });
}

IVBANDIT_INLINE void RowExpansion::write_sources(Model& model, bool has_moved) {
  if (has_moved || design_.has_sides())
    design_.set_targets(working_.weights, working_.targets - design_.side_scores(posterior_),
                        posterior_, older_, sums_);
  model.sources[0] = {sums_.pooled.squares, {}, 0, Variance::exactly(posterior_.noise)};
  auto source = model.keyed.begin();
  for (const auto& [key, part] : posterior_.keyed.own_parts) {
    source->normal = &sums_.own.at(key).squares;
    source++->noise = part.noise;
  }
  write_priors(model);
}

IVBANDIT_INLINE void RowExpansion::write_priors(const Model& model) {
  const auto prior = [&](Index block) { return model.blocks[block].variance.value; };
  posterior_.keyed.own_variances = model.prior_precision(true).cwiseInverse();
  posterior_.keyed.own_level_variance = prior(TensorBlocks::kOwnLevels);
  posterior_.keyed.level_variance = prior(TensorBlocks::kSharedLevels);
  posterior_.keyed.crossed_variance = prior(TensorBlocks::kCrossedLevels);
  const auto of_context = [&](Index g) {
    return prior(TensorBlocks::shared(g, 0)) +
           (model.keyed.empty() ? 0 : prior(TensorBlocks::own(g)));
  };
  const auto finest = [](const AdaptiveFeatures& of) { return of.group_of(of.size() - 1); };
  posterior_.per_context_left_out = {of_context(finest(features_.context)),
                                     of_context(AdaptiveFeatures::kLinear)};
  posterior_.per_action_left_out = {prior(TensorBlocks::shared(0, finest(features_.action))),
                                    prior(TensorBlocks::shared(0, AdaptiveFeatures::kLinear))};
}

IVBANDIT_INLINE Move RowExpansion::measure(const Model& model, ModelFit& fit) {
  posterior_.theta = fit.mean;
  posterior_.trust = model.trust;
  auto found = fit.keyed.begin();
  for (auto& [key, part] : posterior_.keyed.own_parts) {
    part.mean = std::move(found->mean);
    part.root = std::move(found++->root);
  }
  Vector residuals =
      working_.targets - design_.smooth_scores(posterior_) - design_.side_scores(posterior_);
  const double before = residuals.cwiseAbs2().dot(working_.weights);
  fit_levels(design_, older_, logged_, working_.weights, residuals, posterior_, fit);
  measure_noise(fit, before - residuals.cwiseAbs2().dot(working_.weights));
  move_ = working_.targets - residuals - scores_;
  if (posterior_.is_linear() && !design_.has_moves()) return {};
  return {move_.cwiseAbs2().dot(working_.weights) / posterior_.noise,
          kTensorTuning.settled_move * fit.degrees_of_freedom.sum()};
}

IVBANDIT_INLINE void RowExpansion::follow_variances(Model& model, const ModelFit& fit) {
  // Arms whose levels differ much are likely to differ in places that were never tried, too.
  const Index level = TensorBlocks::own(AdaptiveFeatures::kLevel);
  const double least = std::min(model.blocks[level].variance.measured_multiple(
                                    fit.squares[level], fit.degrees_of_freedom[level]),
                                1.0);
  for (Index g = AdaptiveFeatures::kCoarse; g < TensorBlocks::kKinds; ++g) {
    Variance& variance = model.blocks[TensorBlocks::own(g)].variance;
    if (!variance.known) variance.value = std::max(variance.value, least * variance.usual);
  }
  for (Index b = 0; b < TensorBlocks::kCount; ++b) {
    const Variance& variance = model.blocks[b].variance;
    if (!variance.known) variances_.multiples[b] = variance.value / variance.usual;
  }
  if (weighing_ != nullptr) set_switches(model);
  if (posterior_.learns_noise()) posterior_.noise = variances_.noise = measured_noise_;
  for (auto& [key, part] : posterior_.keyed.own_parts) part.noise = posterior_.noise_of(part);
}

IVBANDIT_INLINE void RowExpansion::advance(double share) {
  const double longest = kTensorTuning.longest_move;
  scores_ += share * move_.cwiseMax(-longest).cwiseMin(longest);
}

IVBANDIT_INLINE double RowExpansion::usual_noise(const PartSums& live) const {
  if (logged_ == nullptr || live.rows < kTensorTuning.rows_to_doubt_noise)
    return variances_.usual_noise;
  const Index P = live.features();
  const double mean = live.squares(0, P) / live.squares(0, 0);  // The first pair is the constant.
  const double variance = live.residual_squares(mean * Vector::Unit(P, 0)) / live.rows;
  return variance > 0 ? std::min(variance, variances_.usual_noise) : variances_.usual_noise;
}

IVBANDIT_INLINE void RowExpansion::measure_noise(const ModelFit& fit, double explained) {
  double squares = sums_.pooled.residual_squares(posterior_.theta) - explained;
  auto found = fit.keyed.begin();
  for (auto& [key, part] : posterior_.keyed.own_parts) {
    const PartSums& own = sums_.own.at(key);
    squares += part.squares = own.residual_squares(part.mean);
    part.residual_rows = std::max(own.rows - found++->determined.sum(), 0.0);
  }
  const auto& parts = posterior_.keyed.own_parts;
  if (!parts.empty() && is_keyed(parts.rbegin()->first))
    posterior_.keyed.rewards_an_item =
        (sums_.rows() - sums_.pooled.rows) / static_cast<double>(parts.size());
  const Index P = features_.pairs();
  const double used =  // By the live rows.
      logged_ == nullptr
          ? fit.degrees_of_freedom.sum()
          : fit.covariance.cwiseProduct(sums_.pooled.squares.topLeftCorner(P, P)).sum() /
                posterior_.noise;
  const double strength = kTensorTuning.noise_strength;
  measured_noise_ = (std::max(squares, 0.0) + strength * usual_noise(sums_.pooled)) /
                    (std::max(sums_.rows() - used, 0.0) + strength);
}

}  // namespace ivbandit::detail
