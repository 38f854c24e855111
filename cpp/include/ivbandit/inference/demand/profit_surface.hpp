// The profit of any price list, over a sample of a log's markets with full shelves.
#pragma once

#include <vector>

#include "ivbandit/inference/demand/demand_fit.hpp"

namespace ivbandit::detail {

// The bounds of each product's price.
struct PriceBox {
  Vector low, high;

  Vector clamped(const Vector& prices) const { return prices.cwiseMax(low).cwiseMin(high); }
};

// It has the estimate as draw 0, and other draws after it. It borrows nothing.
class ProfitSurface {
 public:
  static constexpr Index kDraws = 200;

  // costs: (n).
  ProfitSurface(const DemandFit& fit, Span<double> costs) : usual_(fit.terms.usual) {
    const Sales& sales = fit.sales;
    const Matrix thetas = side_by_side(fit.theta, fit.draws(kDraws));
    std::vector<Index> rows;

    for (const auto& [market, share] : sampled_markets(fit)) {
      for (Index i = fit.starts[market]; i < fit.starts[market + 1]; ++i) {
        rows.push_back(i);
        products_.push_back(sales.products[i]);
        costs_.push_back(costs[i]);
        weights_.push_back(sales.weight(i) * share);
      }
      starts_.push_back(length(rows));
    }
    for (Index b = 0; b <= kDraws; ++b) {
      const double* theta = thetas.col(b).data();
      Draw& draw = draws_.emplace_back();
      draw.kappa = theta[fit.terms.kappa];
      draw.sigma = fit.terms.competition(true, theta);
      draw.tau = fit.terms.saturation(theta);
      draw.betas =
          Vector::NullaryExpr(products(), [&](Index j) { return fit.terms.beta(j, true, theta); });
      draw.appeals.resize(length(rows));
      draw.sizes.resize(length(starts_) - 1);
      draw.rises.resizeLike(draw.sizes);
      for (Index m = 0; m < draw.sizes.size(); ++m) {
        double usual_sum = 0;
        for (Index k = starts_[m]; k < starts_[m + 1]; ++k) {
          const auto [outside, inside] = fit.terms.levels(rows[k], theta);
          draw.appeals[k] = std::exp(inside);
          usual_sum += std::exp(inside - fit.terms.hidden(rows[k], theta));
          if (k == starts_[m]) draw.sizes[m] = std::exp(outside);
        }
        auto own = draw.appeals.segment(starts_[m], starts_[m + 1] - starts_[m]);
        const double sum = own.sum();
        draw.sizes[m] *=
            std::pow(sum, 1 - fit.terms.competition(sales.live(rows[starts_[m]]), theta));
        draw.rises[m] = std::log(sum / usual_sum);
        own /= sum;
      }
    }
  }

  Index products() const { return usual_.size(); }
  double sigma(Index draw) const { return draws_[draw].sigma; }
  double rows() const { return total(weights_); }

  // For each product, over the markets.
  struct Totals {
    Vector units, costs;
    Vector diverted;  // What the market's profit loses as the product gains, for each unit of u.
    double profit = 0;
  };
  Totals at(const Vector& prices, Index b) const {
    Totals sums{Vector::Zero(products()), Vector::Zero(products()), Vector::Zero(products())};
    each_market(prices, b, [&](Index first, Span<double> units, Span<double> shares) {
      double profit = 0;
      for (Index k = 0; k < units.size(); ++k) {
        const Index j = products_[first + k];
        sums.units[j] += units[k];
        sums.costs[j] += units[k] * costs_[first + k];
        profit += units[k] * (prices[j] - costs_[first + k]);
      }
      for (Index k = 0; k < units.size(); ++k)
        sums.diverted[products_[first + k]] += shares[k] * profit;
      sums.profit += profit;
    });
    return sums;
  }

  // Each price in turn meets its first-order condition, with the profit that it diverts as a
  // further cost:
  //
  //   beta (price / usual)^kappa (1 - cost / price) = 1
  Vector best(const PriceBox& box, const Vector& start, Index b, double tolerance) const {
    constexpr Index kMostSteps = 500;
    constexpr int kHalvings = 30;
    Vector prices = box.clamped(start);
    Totals sums = at(prices, b);
    double share = 1;
    for (Index step = 0; step < kMostSteps; ++step) {
      Vector next(products());
      for (Index j = 0; j < products(); ++j) {
        const double cost = (sums.costs[j] + sums.diverted[j]) / sums.units[j];
        const auto is_too_low = [&](double price) {
          return steepness(price, j, b) * (1 - cost / price) < 1;
        };
        double low = box.low[j], high = box.high[j];
        if (is_too_low(high)) low = high;
        if (!is_too_low(low)) high = low;
        for (int k = 0; k < kHalvings && high - low > tolerance * low / 4; ++k)
          (is_too_low((low + high) / 2) ? low : high) = (low + high) / 2;
        next[j] =
            share == 1 ? (low + high) / 2 : prices[j] + share * ((low + high) / 2 - prices[j]);
      }
      if (!((next.cwiseQuotient(prices).array() - 1).abs().maxCoeff() > tolerance)) return next;
      Totals found = at(next, b);
      share /= found.profit >= sums.profit ? 1 : 2;  // Complements can overshoot.
      if (!(found.profit >= sums.profit)) continue;
      prices = std::move(next);
      sums = std::move(found);
    }
    return prices;
  }

  // (J, J): that of product j's units in product k's price.
  Matrix elasticities(const Vector& prices, Index b) const {
    Matrix result = zeros(products(), products());
    each_market(prices, b, [&](Index first, Span<double> units, Span<double> shares) {
      for (Index k = 0; k < units.size(); ++k) {
        for (Index j = 0; j < units.size(); ++j)
          result(products_[first + j], products_[first + k]) +=
              units[j] * (shares[k] - (j == k ? 1 : 0));
      }
    });
    const Vector steep =
        Vector::NullaryExpr(products(), [&](Index j) { return steepness(prices[j], j, b); });
    return at(prices, b).units.cwiseInverse().asDiagonal() * result * steep.asDiagonal();
  }

 private:
  struct Draw {
    Vector appeals;  // At the usual prices, each row's share of its market,
    Vector sizes;    // each market's units but for tau,
    Vector rises;    // and its L - L0.
    Vector betas;
    double kappa = 0, sigma = 0, tau = 0;
  };

  double steepness(double price, Index j, Index b) const {
    return draws_[b].betas[j] * std::pow(price / usual_[j], draws_[b].kappa);
  }

  // Each with the number of markets that it stands for. Those with a rare product are the likelier.
  static std::vector<std::pair<Index, double>> sampled_markets(const DemandFit& fit) {
    constexpr double kRows = 16'384;
    constexpr double kRowsAProduct = 4;
    const Sales& sales = fit.sales;
    Vector counts = Vector::Zero(fit.terms.products), seen = counts;
    for (const Index j : sales.products) counts[j] += 1;
    std::vector<std::pair<Index, double>> result;
    Random random;
    for (Index m = 0; m + 1 < length(fit.starts); ++m) {
      const Levels own = sales.products.segment(fit.starts[m], fit.starts[m + 1] - fit.starts[m]);
      const double chance =
          std::clamp(kRowsAProduct / counts(own).minCoeff(),
                     std::min(kRows / static_cast<double>(sales.size()), 1.0), 1.0);
      if (random.uniform() >= chance && seen(own).minCoeff() > 0) continue;
      result.emplace_back(m, 1 / chance);
      seen(own).setOnes();
    }
    return result;
  }

  // Calls visit(first row, weighted units, shares times the market's competition at these prices).
  template <typename Visit>
  void each_market(const Vector& prices, Index b, const Visit& visit) const {
    const Draw& draw = draws_[b];
    const Vector factors = Vector::NullaryExpr(products(), [&](Index j) {
      return std::exp(-draw.betas[j] *
                      DemandTerms::shape(std::log(prices[j] / usual_[j]), draw.kappa));
    });
    std::vector<double> units, shares;
    for (Index m = 0; m < draw.sizes.size(); ++m) {
      const Index first = starts_[m];
      shares.resize(starts_[m + 1] - first);
      units.resize(shares.size());
      for (Index k = 0; k < length(shares); ++k)
        shares[k] = draw.appeals[first + k] * factors[products_[first + k]];
      const double sum = total(shares);
      const double move = std::log(sum), rise = draw.rises[m] + move;
      const double size = draw.sizes[m] * std::exp(-draw.sigma * move - draw.tau * rise * rise / 2);
      for (Index k = 0; k < length(shares); ++k) {
        units[k] = weights_[first + k] * size * shares[k];
        shares[k] *= (draw.sigma + draw.tau * rise) / sum;
      }
      visit(first, units, shares);
    }
  }

  Vector usual_;
  std::vector<Index> starts_ = {0}, products_;
  std::vector<double> costs_, weights_;
  std::vector<Draw> draws_;
};

}  // namespace ivbandit::detail
