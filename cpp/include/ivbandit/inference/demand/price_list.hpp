// The price list that earns most within a shop's rules, and what any list would earn.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ivbandit/inference/demand/form_check.hpp"
#include "ivbandit/inference/demand/price_rules.hpp"

namespace ivbandit::detail {

// It borrows nothing once it is made.
class PriceList {
 public:
  // Of the instruments, as PriceStage gives them. Empty without any.
  Vector strengths;
  bool is_weak = false;       // If so, the list keeps the current prices as far as the rules allow.
  bool is_corrected = false;  // Whether the check of the form has changed the list or its lift.
  Index wild_rows = 0;
  Vector prices, lows, highs;
  std::vector<std::string> holders;  // The rule that holds each price, or "".
  Estimate lift, competition;

  // costs: (n).  names: those of the products, for messages.
  static PriceList of(const Sales& sales, Levels clusters, Span<double> costs,
                      const PriceRules& rules, const std::vector<std::string>& names,
                      const Execution& execution) {
    sales.check();
    for (const Span<double> part : {rules.floors, rules.ceilings, rules.times})
      require(part.empty() || part.size() == sales.size(),
              "the parts of the log do not fit together");
    require(costs.size() == sales.size() && !sales.products.empty() &&
                count_codes(sales.products) == length(names),
            "the parts of the log do not fit together");
    AllowedPrices allowed(sales, costs, rules, names);
    const DemandFit fit(sales, clusters, execution);
    // Next week's costs are the latest.
    const Vector latest = allowed.costs(sales.products);
    return {fit, rules.times.empty() ? costs : Span<double>(latest), std::move(allowed), execution};
  }

  PriceList(const DemandFit& fit, Span<double> costs, AllowedPrices allowed,
            const Execution& execution)
      : allowed_(std::move(allowed)), surface_(fit, costs), form_(fit, costs) {
    constexpr double kWeak = 10;  // Staiger and Stock's rule.
    if (fit.stage.size() > 0)
      strengths = fit.stage.strengths(fit.groups, fit.sales.instruments.cols());
    is_weak = strengths.size() > 0 && !(strengths[strengths.size() - 1] >= kWeak);
    for (Index b = 0; b <= kDraws; ++b) now_.push_back(surface_.at(current(), b).profit);
    require(std::abs(now_[0]) > 0 && std::abs(now_[0]) < kInfinity,
            "the current prices earn nothing, so no lift can be given");
    const Vector best = surface_.best(allowed_.box, current(), 0, kFine);
    for (Index i = 0; i < fit.sales.size(); ++i) wild_rows += fit.is_wild(i) ? 1 : 0;
    // A list looks better on the data that chose it, by about as much as each draw's does on that
    // draw.
    lists_.resize(best.size(), kDraws);
    std::vector<double> sigmas, flatteries;
    for (Index b = 1; b <= kDraws; ++b) {
      execution.checkpoint();
      const Vector own = lists_.col(b - 1) = surface_.best(allowed_.box, best, b, kCoarse);
      flatteries.push_back(lift_at(own, b) - lift_at(own, 0) -
                           (lift_at(best, b) - lift_at(best, 0)));
      sigmas.push_back(surface_.sigma(b));
    }
    competition = Estimate::normal(surface_.sigma(0), variance_of(sigmas));
    optimism_ = {-std::max(total(flatteries) / kDraws, 0.0), variance_of(flatteries)};
    is_corrected = correction(best).variance > 0;
    const double share = is_weak ? 0 : share_of_the_way(best);
    optimism_ = {share * optimism_.amount, share * share * optimism_.variance};
    prices = share < 1 ? allowed_.nearest(part_way(best, share)) : rounded(best);
    for (Index j = 0; j < prices.size(); ++j)
      holders.push_back(is_weak     ? "weak instruments"
                        : share < 1 ? "uncertainty"
                                    : allowed_.holder(j, best[j]));
    lows = allowed_.box.low;
    highs = allowed_.box.high;
    for (Index j = 0; j < prices.size() && !is_weak; ++j) {
      std::vector<double> sorted(lists_.row(j).begin(), lists_.row(j).end());
      std::sort(sorted.begin(), sorted.end());
      lows[j] = std::min(quantile_of_sorted(sorted, (1 - kConfidenceLevel) / 2), prices[j]);
      highs[j] = std::max(quantile_of_sorted(sorted, (1 + kConfidenceLevel) / 2), prices[j]);
    }
    lift = lift_of(prices);
  }

  const Vector& current() const { return allowed_.current; }
  const PriceBox& box() const { return allowed_.box; }
  Matrix elasticities() const { return surface_.elasticities(current(), 0); }

  // Over the current prices, as a share of their profit.
  Estimate lift_of(const Vector& list) const {
    require(list.size() == prices.size() && list.allFinite() && list.minCoeff() > 0,
            "prices must be positive");
    if (list == current()) return {};
    std::vector<double> lifts;
    for (Index b = 1; b <= kDraws; ++b) lifts.push_back(lift_at(list, b));
    const auto [amount, variance] = correction(list);
    const FormCheck::Correction chosen = list == prices ? optimism_ : FormCheck::Correction{};
    const Estimate found = Estimate::normal(lift_at(list, 0) + amount + chosen.amount,
                                            variance_of(lifts) + variance + chosen.variance);
    return is_weak ? Estimate{found.estimate, -kInfinity, kInfinity} : found;
  }

  // For each row.
  Estimate profit_of(const Vector& list) const {
    require(list.size() == prices.size(), "expected a price for each product");
    std::vector<double> profits;
    for (Index b = 1; b <= kDraws; ++b)
      profits.push_back(surface_.at(list, b).profit / surface_.rows());
    return Estimate::normal(surface_.at(list, 0).profit / surface_.rows(), variance_of(profits));
  }

  // The plan, moved as one draw would move the best list, as in Thompson sampling. The list and
  // each price then get some noise, without which their sales could teach nothing.
  Vector draw(std::uint64_t seed) const {
    constexpr double kCommonNoise = 0.03, kOwnNoise = 0.04;
    Random random(seed);
    Vector list = prices;
    if (!is_weak)
      list += lists_.col(static_cast<Index>(random.bits() % kDraws)) - lists_.rowwise().mean();
    list = allowed_.box.clamped(list);
    const double common = random.normal();
    for (double& price : list)
      price *= std::exp(kCommonNoise * common + kOwnNoise * random.normal());
    return allowed_.nearest(list);
  }

 private:
  static constexpr Index kDraws = ProfitSurface::kDraws;
  static constexpr double kFine = 1e-6, kCoarse = 5e-4;  // Of a price.

  static double variance_of(Span<double> draws) {
    return (draws.vector().array() - draws.vector().mean()).square().mean();
  }

  double lift_at(const Vector& list, Index b) const {
    return (surface_.at(list, b).profit - now_[b]) / std::abs(now_[b]);
  }

  FormCheck::Correction correction(const Vector& list) const {
    const auto [amount, variance] = form_.along(list.cwiseQuotient(current()).array().log());
    return {amount / std::abs(now_[0]), variance / (now_[0] * now_[0])};
  }

  Vector part_way(const Vector& best, double share) const {
    return allowed_.box.clamped(current() + share * (best - current()));
  }

  // The list goes only so far from the current prices as still gains after both corrections, as in
  // James and Stein's estimate.
  double share_of_the_way(const Vector& best) const {
    constexpr int kSteps = 20;
    constexpr double kWorthwhile = 1e-3;  // Of the profit.
    const auto gain = [&](double share) {
      const Vector list = part_way(best, share);
      return lift_at(list, 0) + correction(list).amount + share * optimism_.amount;
    };
    double result = 1, most = gain(1) + kWorthwhile;
    for (int k = 0; k < kSteps; ++k) {
      const double share = static_cast<double>(k) / kSteps, found = gain(share);
      result = found > most ? share : result;
      most = std::max(most, found);
    }
    return result;
  }

  // To the nearest endings, and then one product at a time to a neighbour that earns more.
  Vector rounded(const Vector& smooth) const {
    constexpr int kSweeps = 4;
    Vector list = allowed_.nearest(smooth);
    double profit = surface_.at(list, 0).profit;
    for (int sweep = 0; sweep < kSweeps && allowed_.has_endings(); ++sweep) {
      const Vector before = list;
      for (Index j = 0; j < list.size(); ++j) {
        for (const double price : allowed_.around(j, list[j])) {
          const double last = std::exchange(list[j], price);
          const double found = price == last ? profit : surface_.at(list, 0).profit;
          list[j] = found > profit ? price : last;
          profit = std::max(profit, found);
        }
      }
      if (list == before) break;
    }
    return list;
  }

  AllowedPrices allowed_;
  ProfitSurface surface_;
  FormCheck form_;
  std::vector<double> now_;  // The current prices' profit in each draw.
  Matrix lists_;             // (J, draws): the best of each.
  FormCheck::Correction optimism_;
};

}  // namespace ivbandit::detail
