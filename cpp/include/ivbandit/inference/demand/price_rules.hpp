// A shop's rules for its prices, and the prices that they allow each product.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ivbandit/inference/demand/profit_surface.hpp"

namespace ivbandit::detail {

struct PriceRules {
  std::optional<double> max_change;  // As a share of the current price.
  std::optional<double> min_margin;  // (price - cost) / price.
  std::vector<double> endings;       // Such as 0.49 and 0.99, or 9 for 19 and 29.
  Span<double> floors, ceilings;     // (n), or empty.
  Span<double> times;                // (n), or empty. With them, what is current is the latest.
};

// A price also stays within those that the log has seen for its product, as far as the rules allow
// that.
class AllowedPrices {
 public:
  Vector current, costs;
  PriceBox box;

  AllowedPrices(const Sales& sales, Span<double> unit_costs, const PriceRules& rules,
                const std::vector<std::string>& names)
      : current(length(names)),
        costs(length(names)),
        box{current, current},
        limits_(names.size()),
        menus_(names.size()) {
    require(rules.max_change.value_or(0) >= 0, "max_change must not be negative");
    require(rules.min_margin.value_or(0) < 1,
            "min_margin is a share of the price, and must be below 1");
    for (const double ending : rules.endings)
      require(ending >= 0 && ending < kLargestValue, "an ending must not be negative");
    std::vector<std::vector<Index>> rows(names.size());
    for (Index i = 0; i < sales.size(); ++i) rows.at(sales.products[i]).push_back(i);
    for (Index j = 0; j < length(names); ++j)
      limit(j, names[j], rows[j], sales.treatments.values(), unit_costs, rules);
  }

  bool has_endings() const { return !menus_[0].empty(); }

  // The allowed prices next below and above this one.
  std::vector<double> around(Index j, double price) const {
    const std::vector<double>& menu = menus_[j];
    const auto [first, last] = std::equal_range(menu.begin(), menu.end(), price);
    return {first == menu.begin() ? first : first - 1, last == menu.end() ? last : last + 1};
  }

  Vector nearest(const Vector& given) const {
    Vector prices = box.clamped(given);
    for (Index j = 0; j < prices.size() && has_endings(); ++j) {
      const std::vector<double> near = around(j, prices[j]);
      prices[j] = *std::min_element(near.begin(), near.end(), [&](double a, double b) {
        return std::abs(a - prices[j]) < std::abs(b - prices[j]);
      });
    }
    return prices;
  }

  // The rule that keeps this best price from being better still, or "".
  std::string holder(Index j, double price) const {
    constexpr double kAtLimit = 1e-6;
    if (price >= box.high[j] * (1 - kAtLimit)) return limits_[j].second.rule;
    return price <= box.low[j] * (1 + kAtLimit) ? limits_[j].first.rule : "";
  }

 private:
  struct Limit {
    double price = 0;
    const char* rule = "";
  };

  static std::vector<double> sorted_at(Span<double> values, const std::vector<Index>& rows) {
    std::vector<double> result(rows.size());
    std::transform(rows.begin(), rows.end(), result.begin(), [&](Index i) { return values[i]; });
    std::sort(result.begin(), result.end());
    return result;
  }

  void limit(Index j, const std::string& name, std::vector<Index> rows, Span<double> prices,
             Span<double> unit_costs, const PriceRules& rules) {
    constexpr double kStrayShare = 0.005;  // At each end. Such prices may be slips.
    const std::vector<double> seen = sorted_at(prices, rows);
    if (!rules.times.empty()) {
      const double latest = sorted_at(rules.times, rows).back();
      rows.erase(std::remove_if(rows.begin(), rows.end(),
                                [&](Index i) { return rules.times[i] < latest; }),
                 rows.end());
    }
    current[j] = sorted_at(prices, rows)[(rows.size() - 1) / 2];
    costs[j] = total(sorted_at(unit_costs, rows)) / static_cast<double>(rows.size());
    auto& [low, high] = limits_[j] = {{0}, {kInfinity}};
    const auto narrow = [&, &low = low, &high = high](double from, double to, const char* rule) {
      if (from > low.price) low = {from, rule};
      if (to < high.price) high = {to, rule};
    };
    if (const auto& change = rules.max_change)
      narrow(current[j] * (1 - *change), current[j] * (1 + *change), "max_change");
    if (!rules.floors.empty())
      narrow(sorted_at(rules.floors, rows).back(), sorted_at(rules.ceilings, rows).front(),
             "bounds");
    if (rules.min_margin) narrow(costs[j] / (1 - *rules.min_margin), kInfinity, "min_margin");
    require(low.price <= high.price && high.price > 0, "the rules for '", name,
            "' contradict each other: ", low.rule, " needs a price of at least ", low.price,
            ", and ", high.rule, " one of at most ", high.price);
    const Limit least = low, most = high;
    const auto strays = static_cast<Index>(kStrayShare * static_cast<double>(seen.size()));
    narrow(std::min({seen[strays], current[j], most.price}),
           std::max({seen[length(seen) - 1 - strays], current[j], least.price}), "logged range");
    box.low[j] = low.price;
    box.high[j] = high.price;
    if (rules.endings.empty()) return;
    list_menu(j, rules.endings, least.price, most.price);
    require(!menus_[j].empty(), "the rules for '", name, "' contradict each other: no price from ",
            least.price, " (", least.rule, ") to ", most.price, " (", most.rule,
            ") has one of the endings");
    box.low[j] = menus_[j].front();
    box.high[j] = menus_[j].back();
  }

  // If none lies in the box, it has the nearest that the rules allow.
  void list_menu(Index j, const std::vector<double>& endings, double least, double most) {
    constexpr double kRounding = 1e-9;
    constexpr double kMostPrices = 1e6;
    double period = 1;
    while (period <= *std::max_element(endings.begin(), endings.end())) period *= 10;
    const double first = std::floor(box.low[j] / period) - 1,
                 count = box.high[j] / period + 2 - first;
    require(count * static_cast<double>(endings.size()) < kMostPrices,
            "the endings allow a product over a million prices; give coarser ones");
    std::vector<std::pair<double, double>> by_distance;
    for (Index k = 0; static_cast<double>(k) < count; ++k) {
      for (const double ending : endings) {
        const double price =
            std::round(((first + static_cast<double>(k)) * period + ending) / kRounding) /
            std::round(1 / kRounding);
        if (price > 0 && price >= least - kRounding && price <= most + kRounding)
          by_distance.emplace_back(std::max({box.low[j] - price, price - box.high[j], kRounding}),
                                   price);
      }
    }
    std::sort(by_distance.begin(), by_distance.end());
    for (const auto& [distance, price] : by_distance) {
      if (menus_[j].empty() || distance == kRounding) menus_[j].push_back(price);
    }
  }

  std::vector<std::pair<Limit, Limit>> limits_;
  std::vector<std::vector<double>> menus_;
};

}  // namespace ivbandit::detail
