#pragma once

#include "ivbandit/model/switch_search.hpp"

namespace ivbandit::detail {

// Beyond the first.
inline double further_columns(const AdaptiveFeatures& features) {
  return static_cast<double>(std::max<Index>(features.count_of(AdaptiveFeatures::kLinear) - 1, 0));
}

IVBANDIT_INLINE Picks blocks_of_context(Index first, Index end, bool own, Index action_groups) {
  Picks blocks;
  for (Index g = first; g < end; ++g) {
    if (own) blocks.push_back(TensorBlocks::own(g));
    for (Index h = 0; h < action_groups; ++h) blocks.push_back(TensorBlocks::shared(g, h));
  }
  return blocks;
}

IVBANDIT_INLINE SwitchSearch::SwitchSearch(const MarginalLikelihood& likelihood,
                                           const TensorFeatures& features, bool has_own_parts,
                                           const Vector& usual, const Vector& multiples)
    : likelihood_(likelihood),
      features_(features),
      has_own_parts_(has_own_parts),
      usual_(usual),
      action_groups_(features.reads_actions() && features.doses.empty()
                         ? AdaptiveFeatures::kQuadratic
                         : AdaptiveFeatures::kGroups) {
  constexpr Index kKinds = TensorBlocks::kKinds;
  Vector plainest = multiples;
  for (const Index b : blocks_of_context(AdaptiveFeatures::kLinear, kKinds, true, kKinds))
    plainest[b] = 0;
  for (Index h = action_groups_; h < kKinds; ++h) plainest[TensorBlocks::shared(0, h)] = 0;
  best_ = tried(std::move(plainest), Vector::Ones(features.size()));
}

IVBANDIT_INLINE void SwitchSearch::try_lines() {
  const double cost = features_.context.landmarks() > 0
                          ? kTensorTuning.cost_of_stretch * further_columns(features_.context)
                          : 0;
  try_context(AdaptiveFeatures::kLinear, AdaptiveFeatures::kQuadratic,
              {kTensorTuning.linear_trials, 1, cost, true});
}

IVBANDIT_INLINE void SwitchSearch::try_curves_of_action() {
  if (features_.action.landmarks() == 0) return;
  Picks curves;
  for (Index h = action_groups_; h < TensorBlocks::kKinds; ++h) {
    for (const Index g : {AdaptiveFeatures::kLevel, AdaptiveFeatures::kLinear}) {
      if (best_.multiples[TensorBlocks::shared(g, 0)] > 0)
        curves.push_back(TensorBlocks::shared(g, h));
    }
  }
  if (!curves.empty()) weigh(best_, curves, of_kernel(features_.action));
}

IVBANDIT_INLINE void SwitchSearch::try_products() {
  try_context(AdaptiveFeatures::kQuadratic, AdaptiveFeatures::kCoarse,
              {kTensorTuning.linear_trials});
}

IVBANDIT_INLINE void SwitchSearch::try_kernel() {
  try_context(AdaptiveFeatures::kCoarse, AdaptiveFeatures::kGroups, of_kernel(features_.context));
}

IVBANDIT_INLINE double SwitchSearch::lead_of(const Vector& multiples) const {
  const double cost = features_.context.landmarks() > 0 ? of_kernel(features_.context).cost : 0;
  return tried(multiples, Vector::Ones(features_.size())).mass - cost - best_.mass;
}

IVBANDIT_INLINE SwitchSearch::Terms SwitchSearch::of_kernel(
    const AdaptiveFeatures& features) const {
  const TensorTuning& tuning = kTensorTuning;
  const double columns = further_columns(features);
  const double faint = std::min(tuning.faint_kernel * (1 + columns), 1.0);
  return {tuning.curve_trials, likelihood_.rows() < tuning.doubtful_rows ? faint : 0,
          tuning.cost_of_metric * columns};
}

IVBANDIT_INLINE void SwitchSearch::try_context(AdaptiveFeatures::Group first,
                                               AdaptiveFeatures::Group end, const Terms& terms) {
  if (features_.context.count_of(first) == 0) return;
  const Picks shared = blocks_of_context(first, end, !has_own_parts_, action_groups_);
  if (!has_own_parts_) return weigh(best_, shared, terms);
  SwitchTrial base = best_;
  // What arms share cannot change their order, so it gets no doubt.
  weigh(base, shared, {terms.trials, 0, terms.cost, terms.picks_columns});
  for (const Index b : shared) base.multiples[b] = std::max(best_.multiples[b], terms.trials[0]);
  weigh(base, blocks_of_context(first, end, true, 0), terms);
}

IVBANDIT_INLINE void SwitchSearch::weigh(SwitchTrial base, const Picks& blocks,
                                         const Terms& terms) {
  SwitchTrial next = with(base, blocks, terms.trials);
  if (terms.picks_columns) next = with_best_columns(next);
  next.mass -= terms.cost;
  if (next.mass > best_.mass + kTensorTuning.lead_of_block) {
    best_ = std::move(next);
  } else if (terms.doubted > 0) {
    base.multiples(Span<Index>(blocks)).setConstant(terms.doubted);
    next = tried(std::move(base.multiples), std::move(base.factors));
    const double mass = next.mass - terms.cost;
    next.mass = std::max(mass, best_.mass);
    if (mass > best_.mass - kTensorTuning.refuting_lead) best_ = std::move(next);
  }
}

IVBANDIT_INLINE SwitchTrial SwitchSearch::tried(Vector multiples, Vector factors) const {
  const double mass = mass_of(multiples, factors, factors);
  return {std::move(multiples), std::move(factors), mass};
}

IVBANDIT_INLINE double SwitchSearch::mass_of(const Vector& multiples, const Vector& shared_factors,
                                             const Vector& own_factors) const {
  const Vector variances = usual_.cwiseProduct(multiples);
  Vector shared(features_.pairs()), own(features_.size());
  for (Index k = 0; k < shared.size(); ++k)
    shared[k] = variances[features_.group_of_pair(k)] * shared_factors[features_.context_of[k]];
  for (Index i = 0; i < own.size(); ++i)
    own[i] = variances[TensorBlocks::own(features_.context.group_of(i))] * own_factors[i];
  return likelihood_(shared, own);
}

IVBANDIT_INLINE SwitchTrial SwitchSearch::with(const SwitchTrial& base, const Picks& blocks,
                                               const TensorTuning::Trials& multiples) const {
  SwitchTrial best;
  for (const double multiple : multiples) {
    Vector more = base.multiples;
    more(Span<Index>(blocks)).setConstant(multiple);
    SwitchTrial next = tried(std::move(more), base.factors);
    if (next.mass <= best.mass) break;
    best = std::move(next);
  }
  return best;
}

IVBANDIT_INLINE SwitchTrial SwitchSearch::with_best_columns(const SwitchTrial& all) const {
  const Index p = features_.context.count_of(AdaptiveFeatures::kLinear);
  if (p < 2 || p > kTensorTuning.most_ranked_columns) return all;
  const auto only = [&](Span<Index> columns) {
    Vector factors = all.factors;
    factors.segment(1, p).setZero();
    const double share = features_.context.mean_squares()(columns).sum();
    factors(columns).setConstant(1 / std::max(share, 1 / static_cast<double>(p)));
    return tried(all.multiples, std::move(factors));
  };
  Picks order = Picks().run(1, p);
  Vector alone(1 + p);
  for (const Index i : order) alone[i] = only({&i, 1}).mass;
  std::stable_sort(order.begin(), order.end(),
                   [&](Index i, Index j) { return alone[i] > alone[j]; });
  SwitchTrial best = all;
  double cost = kTensorTuning.lead_of_block;
  for (Index k = 1; 2 * k <= p; ++k) {
    cost += std::log(static_cast<double>(p - k + 1) / static_cast<double>(k));
    SwitchTrial next = only(Span<Index>(order).segment(0, k));
    next.mass -= cost;
    if (next.mass > best.mass) best = std::move(next);
  }
  best = tried(best.multiples, best.factors);
  if (!has_own_parts_ || all.multiples[TensorBlocks::own(AdaptiveFeatures::kLinear)] == 0)
    return best;
  // A few steep slopes that the arms share say nothing of the columns in which they differ.
  const double mass = mass_of(all.multiples, best.factors, all.factors);
  return mass + kTensorTuning.lead_of_block > best.mass
             ? SwitchTrial{all.multiples, all.factors, mass}
             : best;
}

}  // namespace ivbandit::detail
