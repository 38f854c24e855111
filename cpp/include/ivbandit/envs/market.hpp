// A shop that may set any price from 6.5 to 20, and starts from a log of its past prices.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/draws.hpp"
#include "ivbandit/envs/world.hpp"

namespace ivbandit {

enum class Demand : std::uint8_t {
  kElastic,
  kExponential,
  kKinked,
  kTwoPeaks,
  kCounts,
  kPurchases
};
// What is wrong with the log: nothing, an instrument that also moves demand, customers who have
// since become more sensitive to the price, or prices that were far above the best.
enum class LogFlaw : std::uint8_t { kNone, kInvalidInstrument, kChangedMarket, kFarPrices };

namespace detail {

// Demand is a curve in  price / reference,  times a level. One product has the unit cost 6, and the
// reference and the level 1. Several have their own, and the context says which is on sale. A
// season, uniform on [-1, 1], moves both. With e the hidden demand and z the instrument, the log
// has
//
//   price = 10.2 reference exp(0.15 z + 0.075 e + 0.03 N)
class MarketInstance final : public Instance {
 public:
  struct Settings {
    Demand demand = Demand::kElastic;
    Index log_rows = 0;
    LogFlaw flaw = LogFlaw::kNone;
    Index products = 1;
    bool seasons = false;

    void check() const {
      require_between<Index>(log_rows, 0, 100'000'000, "log_rows");
      require_between<Index>(products, 1, 4096, "products");
    }
  };

  MarketInstance(const Settings& settings, std::uint64_t seed)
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

  void draw(Index n, Scenes& scenes) override {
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

  double reward(const Scenes& scenes, Index round, Index arm) const override {
    return sold(visits_[round], scenes.actions(arm, 0));
  }

  PastRounds log() override {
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

 private:
  struct Visit {
    double level, reference, unit_cost, hidden;
    std::uint64_t luck;
  };

  static constexpr double kHidden = 0.3;  // The deviation of log demand that the seller saw,
  static constexpr double kNoise = 0.1;   // and of the rest.

  Index context_columns() const {
    return (settings_.products > 1 ? settings_.products : 0) + (settings_.seasons ? 1 : 0);
  }

  Visit next_visit(Random& random, RowMatrix& contexts, Index i) const {
    const auto j = static_cast<Index>(random.bits() % settings_.products);
    const double season = settings_.seasons ? random.uniform(-1, 1) : 0;
    contexts.row(i).setZero();
    if (settings_.products > 1) contexts(i, j) = 1;
    if (settings_.seasons) contexts(i, context_columns() - 1) = season;
    return {levels_[j] * std::exp(0.5 * std::sin(2 * season)), references_[j] * (1 + 0.15 * season),
            6 * references_[j], random.normal(), random.bits()};
  }

  static double normal_tail(double x) { return std::erfc(x / std::sqrt(2.0)) / 2; }

  double mean(const Visit& visit, double price) const {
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

  // The hidden demand adds to an exponential curve, and multiplies the others.
  double sold(const Visit& visit, double price) const {
    Random random(visit.luck);
    if (settings_.demand == Demand::kPurchases)
      return 11 + 3 * (0.6 * visit.hidden + 0.8 * random.normal()) > price / visit.reference ? 1
                                                                                             : 0;
    const double shock = kHidden * visit.hidden + kNoise * random.normal();
    if (settings_.demand == Demand::kExponential)
      return mean(visit, price) + 60 * visit.level * shock;
    const double units =
        mean(visit, price) * std::exp(shock - (kHidden * kHidden + kNoise * kNoise) / 2);
    return settings_.demand == Demand::kCounts ? draw_poisson(units, random) : units;
  }

  Settings settings_;
  Random random_, past_;
  Vector levels_, references_;
  std::vector<Visit> visits_;  // Of the scenes that were drawn last.
};

}  // namespace detail

namespace envs {

using Market = WorldOf<detail::MarketInstance>;

}  // namespace envs
}  // namespace ivbandit
