#pragma once

#include "ivbandit/model/switch_search.hpp"
#include "ivbandit/model/switches.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Switches::turn_fine_band_off() {
  constexpr Index kFine = AdaptiveFeatures::kFine;
  multiples(Span<Index>(blocks_of_context(kFine, kFine + 1, true, TensorBlocks::kKinds))).setZero();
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
  while (finest > 0 && multiples[TensorBlocks::shared(0, finest)] == 0) --finest;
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

IVBANDIT_INLINE bool Switches::revive(const std::vector<Index>& shown,
                                      const AdaptiveFeatures& context) {
  const AdaptiveFeatures::Group finest = finest_of_context();
  std::vector<Index> idle;
  for (const RobustColumn& column : context.columns().dense) {
    const Index j = column.index;
    const bool is_read = finest > AdaptiveFeatures::kLevel && context.reads(j) &&
                         !std::binary_search(idle_columns.begin(), idle_columns.end(), j);
    if (!is_read && !std::binary_search(shown.begin(), shown.end(), j)) idle.push_back(j);
  }
  if ((multiples.array() > 0).all() && idle == idle_columns) return false;
  const Index columns = length(context.columns().dense);
  const bool few_have_use = 2 * length(idle) >= columns && length(idle) < columns;
  idle_columns = few_have_use ? std::move(idle) : std::vector<Index>();
  turn_blocks_on();
  if (finest < AdaptiveFeatures::kCoarse) turn_fine_band_off();
  return true;
}

IVBANDIT_INLINE bool Switches::set(const MarginalLikelihood& likelihood,
                                   const TensorFeatures& features, bool has_own_parts,
                                   const Vector& usual) {
  const auto has_own_kernel = [](const Vector& of) {
    return of[TensorBlocks::own(AdaptiveFeatures::kCoarse)] > 0;
  };
  const bool had_kernel = has_own_kernel(multiples) && features.context.landmarks() > 0;
  SwitchSearch search(likelihood, features, has_own_parts, usual, multiples);
  search.try_lines();
  search.try_curves_of_action();
  search.try_products();
  const double plain = search.best().mass;
  const double lead = search.lead_of(multiples);
  const bool is_clear = had_kernel && lead > kTensorTuning.clear_lead;
  if (!is_clear) search.try_kernel();

  // The fits have tuned the present variances more finely than the search can.
  const SwitchTrial& best = search.best();
  const bool is_sure = best.mass > plain + kTensorTuning.lead_of_block;
  if ((had_kernel && is_sure && has_own_kernel(best.multiples)) ||
      plain + lead > best.mass + kTensorTuning.lead_of_block) {
    if (had_kernel) turn_blocks_on();
    return is_clear;
  }
  // A block keeps the plainer ones of its kind on, so that features are nested.
  multiples = best.multiples;
  for (Index b = TensorBlocks::kOwnLevels - 1; b > 0; --b) {
    if (!TensorBlocks::ignores_context(b) && multiples[b] > 0 && multiples[b - 1] == 0)
      multiples[b - 1] = kTensorTuning.linear_trials[0];
  }
  if (!is_sure) turn_fine_band_off();
  if (finest_of_context() != AdaptiveFeatures::kLinear) return false;
  for (Index k = 1; k <= features.context.count_of(AdaptiveFeatures::kLinear); ++k) {
    if (best.factors[k] == 0) idle_columns.push_back(features.context.column_of(k));
  }
  std::sort(idle_columns.begin(), idle_columns.end());
  return false;
}

}  // namespace ivbandit::detail
