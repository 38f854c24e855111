#pragma once

#include <algorithm>

#include "ivbandit/base/draws.hpp"
#include "ivbandit/envs/market.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE MarketInstance::MarketInstance(const Settings& settings, std::uint64_t seed)
    : settings_(settings),
      random_(seed),
      past_(child_seed(seed, 0)),
      levels_(Vector::Ones(settings.products)),
      references_(levels_) {
  for (Index j = 0; j < settings.products && settings.products > 1; ++j) {
    levels_[j] = std::exp(0.8 * random_.normal());
    references_[j] = random_.uniform(0.8, 1.4);
  }
}

IVBANDIT_INLINE void MarketInstance::draw(Index n, Scenes& scenes) {
  constexpr Index kPrices = 271;  // In steps of 0.05.
  scenes.resize(n, kPrices, context_columns(), 0);
  scenes.interval.resize(1, 2);
  scenes.interval << 6.5, 20;
  scenes.actions = Vector::LinSpaced(kPrices, 6.5, 20);
  scenes.unit_cost.resize(n, 1);
  scenes.value.resize(n, kPrices);
  visits_.resize(n);
  for (Index i = 0; i < n; ++i) {
    const Visit& visit = visits_[i] = next_visit(random_, scenes.contexts, i);
    scenes.unit_cost(i, 0) = visit.unit_cost;
    for (Index a = 0; a < kPrices; ++a) {
      scenes.value(i, a) = scenes.actions(a, 0) - visit.unit_cost;
      scenes.means(i, a) = mean(visit, scenes.actions(a, 0));
    }
  }
}

IVBANDIT_INLINE PastRounds MarketInstance::log() {
  const Index n = settings_.log_rows;
  const LogFlaw flaw = settings_.flaw;
  PastRounds log{RowMatrix(n, context_columns()), RowMatrix(n, 1), Vector(n), RowMatrix(n, 1)};
  for (Index i = 0; i < n; ++i) {
    Visit visit = next_visit(past_, log.contexts, i);
    const double z = log.instruments(i, 0) = past_.normal();
    const double usual = (flaw == LogFlaw::kFarPrices ? 17 : 10.2) * visit.reference;
    const double price = log.actions(i, 0) =
        usual * std::exp(0.15 * z + 0.075 * visit.hidden + 0.03 * past_.normal());
    if (flaw == LogFlaw::kInvalidInstrument) visit.hidden += 0.8 * z;
    if (flaw == LogFlaw::kChangedMarket) visit.reference *= 1.4;
    log.rewards[i] = sold(visit, price);
  }
  return log;
}

IVBANDIT_INLINE MarketInstance::Visit MarketInstance::next_visit(Random& random,
                                                                 RowMatrix& contexts,
                                                                 Index i) const {
  const auto j = static_cast<Index>(random.bits() % settings_.products);
  const double season = settings_.seasons ? random.uniform(-1, 1) : 0;
  contexts.row(i).setZero();
  if (settings_.products > 1) contexts(i, j) = 1;
  if (settings_.seasons) contexts(i, context_columns() - 1) = season;
  return {levels_[j] * std::exp(0.5 * std::sin(2 * season)), references_[j] * (1 + 0.15 * season),
          6 * references_[j], random.normal(), random.bits()};
}

IVBANDIT_INLINE double MarketInstance::mean(const Visit& visit, double price) const {
  const double p = price / visit.reference;
  switch (settings_.demand) {
    case Demand::kElastic:
      return visit.level * 1e5 / (p * p * p);
    case Demand::kExponential:
      return visit.level * 1200 * std::exp(-p / 4);
    case Demand::kKinked:
      return visit.level * 100 * std::min(std::pow(p / 11.5, -1), std::pow(p / 11.5, -5));
    case Demand::kTwoPeaks:
      return visit.level * (100 * normal_tail(p - 10.5) + 20 * normal_tail((p - 18) / 1.5) + 1);
    case Demand::kCounts:
      return visit.level * 4e3 / (p * p * p);
    case Demand::kPurchases:
      break;
  }
  return normal_tail((p - 11) / 3);
}

IVBANDIT_INLINE double MarketInstance::sold(const Visit& visit, double price) const {
  Random random(visit.luck);
  if (settings_.demand == Demand::kPurchases)
    return 11 + 3 * (0.6 * visit.hidden + 0.8 * random.normal()) > price / visit.reference ? 1 : 0;
  const double shock = kHidden * visit.hidden + kNoise * random.normal();
  if (settings_.demand == Demand::kExponential)
    return mean(visit, price) + 60 * visit.level * shock;
  const double units =
      mean(visit, price) * std::exp(shock - (kHidden * kHidden + kNoise * kNoise) / 2);
  return settings_.demand == Demand::kCounts ? draw_poisson(units, random) : units;
}

}  // namespace ivbandit::detail
