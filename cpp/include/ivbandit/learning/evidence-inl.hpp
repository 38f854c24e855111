#pragma once

#include <utility>

#include "ivbandit/learning/evidence.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Evidence::rebase(const FeaturesPtr& features, const Execution& execution) {
  std::optional<LogEvidence> moved;
  if (log && log->design().primal != features) moved.emplace(*log).rebase(features, execution);
  if (rounds) rounds->rebase(features, execution);
  if (moved) log = std::move(moved);
}

IVBANDIT_INLINE Matrix Evidence::offered(Index count) const {
  return rounds ? rounds->offered(count) : likelihood->offered();
}

IVBANDIT_INLINE Matrix Evidence::logged(Index count, Index columns) const {
  return log ? spread_sample(log->kept().view().X, count) : Matrix(0, columns);
}

IVBANDIT_INLINE Problem Evidence::problem(const Features& features, const Prior& prior,
                                          bool corrected, const Execution& execution,
                                          Regressor regressor) {
  const RoundSums* sums = rounds && rounds->sums() ? &*rounds->sums() : nullptr;
  Problem result{{}, {}, units(sums, execution)};
  Model& model = result.model;
  if (sums != nullptr) model.groups = nuisance_priors(*sums, corrected);
  result.theta = {model.size(), features.size()};
  model.groups.push_back({1, prior.level});
  if (prior.amplitude) model.groups.push_back({features.size(), *prior.amplitude});
  if (!prior.amplitude) add_groups(features.groups(), model.groups);
  if (!result.solvable()) return result;

  if (sums != nullptr)
    RoundSources(*sums, result.theta, result.units).add_to(model.sources, regressor);
  if (likelihood) likelihood->add_to(model, features, prior.constant);
  if (log) model.sources.push_back(log->source(result.theta, result.units, execution));
  if (log && regressor == Regressor::kChosen) model.sources.back().normal *= trust_of_offers();
  return result;
}

IVBANDIT_INLINE RewardUnits Evidence::units(const RoundSums* sums, const Execution& execution) {
  if (likelihood) return {0, 1, static_cast<double>(rows())};
  RewardUnits result;
  double squares = 0;
  const auto pool = [&](double count, double mean, double variance) {
    result.rows += count;
    squares += count * variance;
    result.centre += (mean - result.centre) * (count / result.rows);
  };
  if (log) {
    const Information& logged = log->information(execution);
    pool(logged.rows, logged.mean.tail<1>()[0], logged.variance);
  }
  if (sums != nullptr) {
    const Moments& played = sums->played();
    const Index y = played.size() - 1;
    pool(sums->rounds(), played.mean()[y], played.scatter()(y, y) / played.weight());
  }
  const double deviation = std::sqrt(squares / result.rows);
  if (rewards_differ(result.centre, deviation)) result.deviation = deviation;
  return result;
}

}  // namespace ivbandit::detail
