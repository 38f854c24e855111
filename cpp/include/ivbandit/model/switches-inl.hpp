#pragma once

#include "ivbandit/model/switches.hpp"

namespace ivbandit::detail {

// One way to set the switches, with the logarithm of its marginal likelihood.
struct SwitchTrial {
  Vector multiples;
  Vector factors;  // Of the variance of each feature of the context.
  double mass = -kInfinity;
};

class SwitchSearch {
 public:
  SwitchSearch(const MarginalLikelihood& likelihood, const TensorFeatures& features,
               const Vector& usual)
      : likelihood_(likelihood), features_(features), usual_(usual) {}

  SwitchTrial tried(Vector multiples, Vector factors) const {
    const Vector variances = usual_.cwiseProduct(multiples);
    Vector shared(features_.pairs()), own(features_.size());
    for (Index k = 0; k < shared.size(); ++k)
      shared[k] = variances[features_.group_of_pair(k)] * factors[features_.context_of[k]];
    for (Index i = 0; i < own.size(); ++i)
      own[i] = variances[TensorBlocks::own(features_.context.group_of(i))] * factors[i];
    const double mass = likelihood_(shared, own);
    return {std::move(multiples), std::move(factors), mass};
  }

  // With these blocks on too, at the first of the multiples that the next does not improve on.
  SwitchTrial with(const SwitchTrial& base, const Picks& blocks,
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

  // The linear columns are ranked by what each adds alone, and the first k share the variance of
  // all. Beforehand each set of k is as likely as any other, and all columns are the likeliest.
  SwitchTrial with_best_columns(const SwitchTrial& all) const {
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
    return tried(best.multiples, best.factors);
  }

 private:
  const MarginalLikelihood& likelihood_;
  const TensorFeatures& features_;
  const Vector& usual_;
};

// The blocks that read these groups of the context, with the groups of the action up to `finest`.
inline Picks blocks_of_context(Index first, Index end, bool own, bool shared, Index finest) {
  Picks blocks;
  for (Index g = first; g < end; ++g) {
    if (own) blocks.push_back(TensorBlocks::own(g));
    for (Index h = 0; shared && h <= finest; ++h) blocks.push_back(TensorBlocks::shared(g, h));
  }
  return blocks;
}

IVBANDIT_INLINE void Switches::turn_fine_band_off() {
  constexpr Index kFine = AdaptiveFeatures::kFine;
  multiples(Span<Index>(blocks_of_context(kFine, kFine + 1, true, true, kFine))).setZero();
}

IVBANDIT_INLINE AdaptiveFeatures::Group Switches::finest_of_context() const {
  Index finest = 0;
  for (Index b = 0; b < TensorBlocks::kOwnLevels; ++b) {
    if (multiples[b] > 0) finest = std::max(finest, b % TensorBlocks::kKinds);
  }
  return static_cast<AdaptiveFeatures::Group>(finest);
}

IVBANDIT_INLINE AdaptiveFeatures::Group Switches::finest_of_action() const {
  Index finest = TensorBlocks::kKinds - 1;
  while (multiples[TensorBlocks::shared(0, finest)] == 0) --finest;
  return static_cast<AdaptiveFeatures::Group>(finest);
}

IVBANDIT_INLINE bool Switches::have_no_use_for(const TensorFeatures& features) const {
  const auto finest = [](const AdaptiveFeatures& of) { return of.group_of(of.size() - 1); };
  for (Index k = 1; k <= features.context.count_of(AdaptiveFeatures::kLinear); ++k) {
    if (std::binary_search(idle_columns.begin(), idle_columns.end(), features.context.column_of(k)))
      return true;
  }
  return finest(features.context) > finest_of_context() ||
         finest(features.action) > finest_of_action();
}

IVBANDIT_INLINE std::vector<Index> Switches::flat_columns(const Relevance& relevance) const {
  std::vector<Index> flat;
  for (Index j = 0; j < relevance.squares.size(); ++j) {
    if (relevance.squares[j] < kTensorTuning.flat_share * relevance.squares.maxCoeff())
      flat.push_back(relevance.columns[j]);
  }
  const Index left = relevance.squares.size() - length(flat);
  const bool are_most = left <= std::min(length(flat), kTensorTuning.few_columns);
  return are_most && length(flat) > length(idle_columns) ? flat : std::vector<Index>();
}

IVBANDIT_INLINE bool Switches::set(const MarginalLikelihood& likelihood,
                                   const TensorFeatures& features, bool has_own_parts,
                                   const Vector& usual) {
  using Features = AdaptiveFeatures;
  const TensorTuning& tuning = kTensorTuning;
  const double lead = tuning.lead_of_block;
  const SwitchSearch search(likelihood, features, usual);
  const SwitchTrial present = search.tried(multiples, Vector::Ones(features.size()));

  // The action keeps its lines, since no effect of the context could be found to depend on an
  // action without features. A dose keeps its curves.
  const bool weighs_action = features.reads_actions() && features.doses.empty();
  const Index finest = weighs_action ? Features::kLinear : Features::kFine;
  Vector plainest = multiples;
  plainest(Span<Index>(blocks_of_context(Features::kLinear, Features::kGroups, true, true,
                                         Features::kFine)))
      .setZero();
  for (Index h = finest + 1; h < Features::kGroups; ++h) plainest[TensorBlocks::shared(0, h)] = 0;
  SwitchTrial best = search.tried(plainest, present.factors);

  const auto columns = static_cast<double>(features.context.count_of(Features::kLinear) - 1);
  const double tuned = tuning.cost_of_metric * columns;
  const auto is_own_kernel = [](const SwitchTrial& trial) {
    return trial.multiples[TensorBlocks::own(Features::kCoarse)] > 0;
  };
  const bool has_kernel = is_own_kernel(present) && features.context.landmarks() > 0;
  // Shared blocks are the plainer. An own block also needs the shared one, or it would be on
  // wherever that is, and where there are no own parts yet they go together.
  const auto consider = [&](Index first, Index end, const TensorTuning::Trials& trials,
                            double likely, double cost) {
    if (features.context.count_of(static_cast<Features::Group>(first)) == 0) return;
    const Vector factors = best.factors;
    const auto weigh = [&](SwitchTrial base, const Picks& blocks, bool gets_doubt) {
      base.factors = factors;
      SwitchTrial next = search.with(base, blocks, trials);
      if (first == Features::kLinear) next = search.with_best_columns(next);
      if (next.mass - cost > best.mass + lead) {
        best = std::move(next);
        best.mass -= cost;
      } else if (gets_doubt) {
        base.multiples(Span<Index>(blocks)).setConstant(likely);
        next = search.tried(base.multiples, factors);
        if (next.mass - cost > best.mass - tuning.refuting_lead)
          best = {next.multiples, factors, std::max(best.mass, next.mass - cost)};
      }
    };
    const Picks shared = blocks_of_context(first, end, !has_own_parts, true, finest);
    weigh(best, shared, !has_own_parts && likely > 0);
    SwitchTrial base = best;
    for (const Index b : shared)
      base.multiples[b] = base.multiples[b] > 0 ? base.multiples[b] : trials[0];
    if (has_own_parts) weigh(base, blocks_of_context(first, end, true, false, finest), likely > 0);
  };
  consider(Features::kLinear, Features::kQuadratic, tuning.linear_trials, 1,
           tuning.cost_of_stretch * columns);
  const SwitchTrial linear = best;

  if (weighs_action && features.action.size() > 1 + features.action.count_of(Features::kLinear)) {
    Picks curves;
    for (Index h = Features::kQuadratic; h < Features::kGroups; ++h) {
      for (Index g = 0; g <= Features::kLinear; ++g) {
        if (best.multiples[TensorBlocks::shared(g, 0)] > 0)
          curves.push_back(TensorBlocks::shared(g, h));
      }
    }
    if (SwitchTrial next = search.with(best, curves, tuning.curve_trials);
        next.mass > best.mass + lead)
      best = std::move(next);
  }
  consider(Features::kQuadratic, Features::kCoarse, tuning.linear_trials, 0, 0);
  const double plain = best.mass;
  const double faint = likelihood.rows() < tuning.doubtful_rows
                           ? std::min(tuning.faint_kernel * (1 + columns), 1.0)
                           : 0;
  if (has_kernel && present.mass - tuned > plain + tuning.clear_lead) {
    turn_blocks_on();
    return true;
  }
  consider(Features::kCoarse, Features::kGroups, tuning.curve_trials, faint, tuned);

  const bool is_sure = best.mass > plain + lead;
  if (has_kernel && ((is_sure && is_own_kernel(best)) || present.mass - tuned > best.mass + lead)) {
    turn_blocks_on();
    return false;
  }
  // A block keeps the plainer ones of its kind on, so that features are nested.
  multiples = best.multiples;
  for (Index b = TensorBlocks::kOwnLevels - 1; b > 0; --b) {
    if (!TensorBlocks::ignores_context(b) && multiples[b] > 0 && multiples[b - 1] == 0)
      multiples[b - 1] = tuning.linear_trials[0];
  }
  if (!is_sure) turn_fine_band_off();
  for (Index k = 1; finest_of_context() == Features::kLinear &&
                    k <= features.context.count_of(Features::kLinear);
       ++k) {
    if (linear.factors[k] == 0) idle_columns.push_back(features.context.column_of(k));
  }
  std::sort(idle_columns.begin(), idle_columns.end());
  return false;
}

}  // namespace ivbandit::detail
