// The terms of a model of demand. For product j in market m:
//
//   log mu = o + u - sigma L - tau (L - L0)^2 / 2,      L = log(sum of exp(u) over the market)
//   u = b - beta_j x,      x = ((price / usual_j)^kappa - 1) / kappa
//
// The absorbed effects, the controls and the control function make up o where all of a market's
// rows share them, and b otherwise. sigma is 0 for products that do not compete, and 1 for those
// that only trade sales. L0 is L at the usual prices without the control function, and tau says how
// fast the market saturates as they fall. kappa is 0 for a constant elasticity and 1 for a logit.
// beta_j is a line in the usual price, and a part of the product's own. Rows whose price was drawn
// have further parts of beta and sigma, by which they can overrule the others. Without products,
// the treatments are terms of b, and there is neither beta nor sigma.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/inference/demand/price_stage.hpp"
#include "ivbandit/inference/descriptive.hpp"

namespace ivbandit::detail {

class DemandTerms {
 public:
  static constexpr Index kMostLevels = 4096;  // The fit is cubic in them.

  // The places of the coefficients. Those that the model lacks are 0.
  Index treatments = 0, residuals = 0, slope = 0, own = 0, live = 0, kappa = 0, sigma = 0, tau = 0,
        live_sigma = 0, size = 1;
  Index products = 0;
  Vector usual;  // Each product's median price.

  DemandTerms(const Sales& sales, const std::vector<Index>& starts, const PriceStage& stage)
      : sales_(sales), factors_(sales.factors), has_residuals_(stage.size() > 0) {
    const auto is_shared = [&](const auto& value) {
      for (Index i = 1; i < sales.markets.size(); ++i) {
        if (sales.markets[i] == sales.markets[i - 1] && value(i) != value(i - 1)) return false;
      }
      return true;
    };
    if (!sales.products.empty()) factors_.insert(factors_.begin(), sales.products);
    for (const Levels factor : factors_)
      firsts_.push_back(
          append(count_codes(factor), !is_shared([&](Index i) { return factor[i]; })));
    require(size <= kMostLevels, "a model of counts takes up to ", kMostLevels,
            " products and absorbed levels together, got ", size);
    std::vector<Vector> columns;
    const auto add = [&](Vector column) {
      const Index place = append(1, !is_shared([&](Index i) { return column[i]; }));
      column.array() -= column.mean();
      columns.push_back(std::move(column));
      return place;
    };
    first_dense_ = size;
    for (Index k = 0; k < sales.controls.cols(); ++k) add(sales.controls.matrix().col(k));
    treatments = size;
    for (Index k = 0; k < sales.treatments.cols() && sales.products.empty(); ++k)
      add(sales.treatments.matrix().col(k));
    residuals = size;
    for (Index k = 0; k < stage.residuals.cols(); ++k) add(stage.residuals.col(k));
    if (stage.size() > 0 && !sales.markets.empty())
      add(market_means(starts, stage.residuals.col(0)));
    const bool has_live = total(sales.is_live) > 0;
    if (has_live) add(sales.is_live.vector());
    dense_.resize(sales.size(), length(columns));
    for (Index k = 0; k < dense_.cols(); ++k) dense_.col(k) = columns[k];
    if (sales.products.empty()) return;
    find_usual_prices();
    slope = append(2, true);
    own = append(products, true);
    live = has_live ? append(1 + products, true) : 0;
    kappa = append(1, true);
    if (sales.markets.empty()) return;
    sigma = append(1, false);
    tau = append(1, false);
    live_sigma = has_live ? append(1, false) : 0;
  }

  std::array<Index, 4> bends() const { return {kappa, sigma, tau, live_sigma}; }
  bool is_inside(Index coefficient) const { return is_inside_[coefficient] != 0; }

  // Calls visit(coefficient, value) for the terms of o and b.
  template <typename Visit>
  void each_level(Index i, const Visit& visit) const {
    visit(0, 1.0);
    for (Index f = 0; f < length(factors_); ++f) visit(firsts_[f] + factors_[f][i], 1.0);
    for (Index k = 0; k < dense_.cols(); ++k) visit(first_dense_ + k, dense_(i, k));
  }

  // The same for those of beta.
  template <typename Visit>
  void each_slope(Index product, bool is_live, const Visit& visit) const {
    visit(slope, 1.0);
    visit(slope + 1, trend_[product]);
    visit(own + product, 1.0);
    if (live == 0 || !is_live) return;
    visit(live, 1.0);
    visit(live + 1 + product, 1.0);
  }

  // o and b.
  std::pair<double, double> levels(Index i, const double* theta) const {
    std::array<double, 2> sums{};
    each_level(i, [&](Index k, double value) { sums[is_inside_[k]] += theta[k] * value; });
    return {sums[0], sums[1]};
  }

  double beta(Index product, bool is_live, const double* theta) const {
    double sum = 0;
    each_slope(product, is_live, [&](Index k, double value) { sum += theta[k] * value; });
    return sum;
  }

  // The control function's part of b.
  double hidden(Index i, const double* theta) const {
    return has_residuals_ && is_inside(residuals)
               ? theta[residuals] * dense_(i, residuals - first_dense_)
               : 0;
  }

  double competition(bool is_live, const double* theta) const {
    return (sigma > 0 ? theta[sigma] : 0) + (live_sigma > 0 && is_live ? theta[live_sigma] : 0);
  }
  double saturation(const double* theta) const { return tau > 0 ? theta[tau] : 0; }

  // x, from the logarithm of price / usual.
  static double shape(double logarithm, double bend) {
    return std::abs(bend) < kFlat ? logarithm : std::expm1(bend * logarithm) / bend;
  }
  // Its slope in kappa.
  static double shape_slope(double logarithm, double bend, double x) {
    return std::abs(bend) < kFlat ? logarithm * logarithm / 2
                                  : (logarithm * (1 + bend * x) - x) / bend;
  }

  double log_price(Index i) const { return log_prices_[i]; }

 private:
  static constexpr double kFlat = 1e-6;

  Index append(Index count, bool is_inside) {
    is_inside_.resize(size + count, is_inside ? 1 : 0);
    return std::exchange(size, size + count);
  }

  void find_usual_prices() {
    products = count_codes(sales_.products);
    std::vector<std::vector<double>> prices(products);
    for (Index i = 0; i < sales_.size(); ++i)
      prices[sales_.products[i]].push_back(sales_.treatments(i, 0));
    usual.resize(products);
    for (Index j = 0; j < products; ++j) {
      require(!prices[j].empty(), "a product has no rows");
      std::nth_element(prices[j].begin(), prices[j].begin() + length(prices[j]) / 2,
                       prices[j].end());
      usual[j] = prices[j][prices[j].size() / 2];
    }
    trend_ = usual.array() / usual.mean() - 1;
    log_prices_.resize(sales_.size());
    for (Index i = 0; i < sales_.size(); ++i)
      log_prices_[i] = std::log(sales_.treatments(i, 0) / usual[sales_.products[i]]);
  }

  const Sales& sales_;
  std::vector<Levels> factors_;
  bool has_residuals_;
  std::vector<Index> firsts_;
  std::vector<std::uint8_t> is_inside_ = {0};
  Index first_dense_ = 0;
  RowMatrix dense_;
  Vector trend_, log_prices_;
};

}  // namespace ivbandit::detail
