// The arm model's sums over more rows of a log, at the fit that a fair sample of that log gave.
#pragma once

#include <optional>

#include "ivbandit/evidence/rows/row_refit.hpp"

namespace ivbandit::detail {

// For a log that live rewards can overrule. Empty if its rows are too few.
inline std::optional<RowSums> sums_of_log(const Log& log, const RowRecord& evidence,
                                          const FittedArms& pilot, const Execution& execution) {
  if (log.rewards.size() < kTensorTuning.least_log_rows) return {};
  const TensorFeaturesPtr& features = pilot.posterior.features;
  RowSums sums;
  for (const auto& rows : dealt_rows(log.rewards.size(), kTensorTuning.most_rows)) {
    const PastRounds part = PastRounds::of(log, rows);
    const FeaturedLog featured(part.view(), Vector::Ones(length(rows)), *features, execution);
    sums.merge(sums_of(featured.fit(pilot.posterior, evidence.logged(), pilot.variances.multiples),
                       features, length(rows)));
  }
  return sums;
}

// For rounds of the past. Empty unless their arms are numbered.
inline std::optional<RowSums> sums_of_past(const Log& log, const FittedArms& pilot,
                                           const Execution& execution) {
  ArmPosterior posterior = pilot.posterior;
  if (posterior.features->reads_actions()) return {};
  RewardRows rows(log.contexts.cols());
  Tape point;
  for (Index i = 0; i < log.rewards.size(); ++i) {
    const PlayedRound round = round_of(log, i);
    const ArmKey key = round.actions.key(0);
    if (!is_numbered(key)) return {};
    if (posterior.own_part(key) == nullptr)
      posterior.own_parts.emplace(key, posterior.prior_part(Vector::Ones(1)));
    const auto number = static_cast<double>(key);
    point.clear();
    point.append(round.context, Span<double>(&number, 1));
    rows.add({point.data(), point.size()}, log.rewards[i], 1);
  }
  Steps steps;
  const Catalogue unread;
  const RowDesign design(rows, rows.size(), unread, posterior.features, posterior.own_keys(),
                         steps);
  const RowSums none;
  RowSums sums;
  steps.then([&] { design.plan_summary(posterior, none, sums); });
  steps.run(execution);
  return sums;
}

}  // namespace ivbandit::detail
