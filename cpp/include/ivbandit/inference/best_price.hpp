// The one price that would have earned most over the rows of a log.
#pragma once

#include <vector>

#include "ivbandit/data/prices.hpp"
#include "ivbandit/inference/descriptive.hpp"
#include "ivbandit/inference/mean_response.hpp"
#include "ivbandit/linalg/cholesky.hpp"

namespace ivbandit::detail {

struct PriceAdvice {
  Estimate price;
  Estimate profit;  // For each row, at that price,
  Estimate gain;    // and over what the row really earned.
  std::vector<double> prices;
  std::vector<Estimate> profits;  // At each of those.
};

// Between the prices of a log the curve is assumed, so an interval reaches out to the next ones.
inline Estimate out_to_logged_prices(Estimate price, const Vector& logged, const Cells& cells) {
  const double below = (logged.array() <= price.low).select(logged, -kInfinity).maxCoeff();
  const double above = (logged.array() >= price.high).select(logged, kInfinity).minCoeff();
  if (std::isfinite(below)) price.low = std::max(below, cells.low);
  if (std::isfinite(above)) price.high = std::min(above, cells.high);
  return price;
}

// Rows that stand for all, if each counts alike: one from each of `count` equal slices of the
// shares. Within its slice each pick moves on by the golden ratio, so no period of the log shows.
inline std::vector<Index> picks_by_share(const Vector& shares, Index count) {
  constexpr double kGolden = 0.6180339887498949;
  if (shares.maxCoeff() == shares.minCoeff()) return spread_rows(shares.size(), count);
  std::vector<Index> picks;
  Index row = 0;
  double through = shares[0];
  for (Index k = 0; k < count; ++k) {
    const auto slice = static_cast<double>(k);
    const double place = (slice + std::fmod(kGolden * (slice + 1), 1)) / static_cast<double>(count);
    while (through < place && row + 1 < shares.size()) through += shares[++row];
    picks.push_back(row);
  }
  return picks;
}

// X: (n, d), whose last column is the price.  units, costs: (n).  The model gives the units sold.
inline PriceAdvice advise_price(DualIV& model, MatrixView X, Span<double> units, Span<double> costs,
                                const Population& rows, const Interval& bounds,
                                const Execution& execution = {}) {
  constexpr Index kPrices = 129;
  constexpr Index kCurveRows = 512;  // Enough to average over, for the shape of the curve.
  constexpr Index kDraws = 2000;
  const Index n = X.rows();
  const Index last = X.cols() - 1;
  require(n > 1 && units.size() == n && costs.size() == n, "the parts of the log differ in size");
  const Vector shares = rows.shares(n);
  const double usual_cost = shares.dot(costs.vector());
  require(bounds.high > usual_cost, "the unit cost ", usual_cost,
          " is not below the highest price, ", bounds.high);
  const Cells cells{std::max(bounds.low, usual_cost), bounds.high, kPrices - 1};

  PriceAdvice advice;
  const std::vector<Index> picks = picks_by_share(shares, last > 0 ? kCurveRows : 1);
  RowMatrix points = X.matrix()(picks, Eigen::indexing::all);
  // Without a context, rows differ in their costs alone.
  const Vector picked_costs =
      last > 0 ? Vector(costs.vector()(picks)) : Vector(Vector::Constant(1, usual_cost));
  Matrix root = model.coefficient_covariance(execution);
  factor_semidefinite(root);
  Matrix loadings(kPrices, root.cols());
  Vector profits(kPrices);
  for (Index k = 0; k < kPrices; ++k) {
    points.col(last).setConstant(cells.edge(k));
    const Vector margins =
        (cells.edge(k) - picked_costs.array()) / static_cast<double>(points.rows());
    const Combination found = model.combined(points, margins, execution);
    profits[k] = found.value;
    loadings.row(k) = inner_products(found.slopes, root);
    advice.prices.push_back(cells.edge(k));
    advice.profits.push_back(
        Estimate::normal(found.value, loadings.row(k).squaredNorm() + found.own_variance));
  }

  const auto best_of = [&](const Vector& curve) {
    return cells.edge(std::max_element(curve.begin(), curve.end()) - curve.begin());
  };
  Random random;
  std::vector<double> winners(kDraws);
  Vector normals(root.cols());
  for (double& winner : winners) {
    std::generate(normals.begin(), normals.end(), [&] { return random.normal(); });
    winner = best_of(profits + product(loadings, normals));
  }
  std::sort(winners.begin(), winners.end());
  const double price = cells.edge(best_supported(advice.profits));
  const double tail = (1 - kConfidenceLevel) / 2;
  const double step = cells.width(cells.holding(price));  // The grid cannot place it more finely.
  advice.price = {
      price, std::max(std::min(quantile_of_sorted(winners, tail), price) - step / 2, cells.low),
      std::min(std::max(quantile_of_sorted(winners, 1 - tail), price) + step / 2, cells.high)};
  advice.price = out_to_logged_prices(advice.price, X.matrix().col(last), cells);

  points = X.matrix();
  points.col(last).setConstant(price);
  const Vector margins = price - costs.vector().array();
  const auto [profit, variance] =
      model.combination(points, Vector(margins.cwiseProduct(shares)), execution);
  const Vector gains = margins.cwiseProduct(model.predict(points, execution)) -
                       (X.matrix().col(last) - costs.vector()).cwiseProduct(units.vector());
  advice.profit = Estimate::normal(profit, variance);
  advice.gain = Estimate::normal(shares.dot(gains), variance + rows.variance_of_mean(gains));
  return advice;
}

}  // namespace ivbandit::detail
