// Checks a model of competition against what it has left unexplained.
#pragma once

#include "ivbandit/inference/demand/demand_fit.hpp"

namespace ivbandit::detail {

// If the form is right, a market's residual profit is unrelated to how the instruments moved its
// prices. So its regression on those moves is the error in the model's slopes of profit, whatever
// the true form is. Each slope alone is far too noisy to use, but their sum along one change of the
// list is not.
class FormCheck {
 public:
  FormCheck(const DemandFit& fit, Span<double> costs) {
    constexpr double kLeastRidge = 0.02;
    constexpr Index kMarketsAtOnce = 1024;
    const Sales& sales = fit.sales;
    if (sales.markets.empty() || fit.stage.size() == 0) return;
    const Index J = fit.terms.products, markets = length(fit.starts) - 1;
    Matrix squares = zeros(J, J);
    by_group_ = zeros(J, fit.groups.count);
    for_blocks(markets, kMarketsAtOnce, [&](Index first, Index count) {
      Matrix moves = zeros(count, J);
      for (Index m = 0; m < count; ++m) {
        double left = 0;
        for (Index i = fit.starts[first + m]; i < fit.starts[first + m + 1]; ++i) {
          moves(m, sales.products[i]) = fit.stage.moves(i, 0);
          left += sales.weight(i) * (sales.treatments(i, 0) - costs[i]) * fit.residual(i);
        }
        by_group_.col(fit.groups.of_row[fit.starts[first + m]]) += left * moves.row(m).transpose();
      }
      add_lower_products(moves, squares);
    });
    squares /= static_cast<double>(markets);
    squares.diagonal().array() +=
        (kLeastRidge + static_cast<double>(J) / static_cast<double>(markets)) *
            squares.diagonal().mean() +
        kEpsilon;
    solve_definite(definite_root(squares), by_group_);
  }

  // What the model's change in the log's profit lacks, for this change in the logarithms of the
  // prices. Both are 0 unless that is plain, and the first then grows towards the whole. It is too
  // noisy to raise a promise by.
  struct Correction {
    double amount = 0, variance = 0;
  };
  Correction along(const Vector& change) const {
    constexpr double kPlainErrors = 2;
    if (by_group_.size() == 0) return {};
    const Vector parts = inner_products(by_group_, change);
    const double amount = parts.sum(), variance = (parts.array() - parts.mean()).square().sum();
    if (!(amount * amount > kPlainErrors * kPlainErrors * variance)) return {};
    return {std::min(amount - variance / amount, 0.0), variance};
  }

 private:
  Matrix by_group_;  // (J, groups)
};

}  // namespace ivbandit::detail
