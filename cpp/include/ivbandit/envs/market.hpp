// A shop that may set any price from 6.5 to 20, and starts from a log of its past prices.
#pragma once

#include <cmath>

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

  MarketInstance(const Settings& settings, std::uint64_t seed);
  void draw(Index n, Scenes& scenes) override;

  double reward(const Scenes& scenes, Index round, Index arm) const override {
    return sold(visits_[round], scenes.actions(arm, 0));
  }

  PastRounds log() override;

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

  Visit next_visit(Random& random, RowMatrix& contexts, Index i) const;

  static double normal_tail(double x) { return std::erfc(x / std::sqrt(2.0)) / 2; }

  double mean(const Visit& visit, double price) const;

  // The hidden demand adds to an exponential curve, and multiplies the others.
  double sold(const Visit& visit, double price) const;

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
