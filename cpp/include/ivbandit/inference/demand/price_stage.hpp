// The first stage of a log of sales. Its residuals are the control function.
#pragma once

#include <vector>

#include "ivbandit/inference/demand/sales.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/source.hpp"

namespace ivbandit::detail {

// Each treatment, or the logarithm of the price, is regressed on the instruments, their means in
// the market, the controls and the absorbed effects. Products may answer more or less strongly than
// the rest.
struct PriceStage {
  Matrix instruments;  // (n, Q), with all else taken out. Those of the markets' means come last.
  Matrix moves;        // (n, T): what they explain,
  Matrix residuals;    // and what is left. Both are 0 where the price was drawn.
  Matrix slopes;       // (Q, T)

  PriceStage(const Sales& sales, const std::vector<Index>& starts, const Execution& execution)
      : weights_(sales.size()) {
    constexpr double kHardly =
        1e-9;  // A level needs some weight, and collinear columns some ridge.
    const Index n = sales.size(), p = sales.controls.cols(), q = sales.instruments.cols(),
                T = sales.treatments.cols();
    if (q == 0) return;
    const Index Q = sales.markets.empty() ? q : 2 * q;
    for (Index i = 0; i < n; ++i) weights_[i] = sales.weight(i) * (sales.live(i) ? kHardly : 1);
    RowMatrix table(n, p + Q + T);
    if (p > 0) table.leftCols(p) = sales.controls.matrix();
    table.middleCols(p, q) = sales.instruments.matrix();
    for (Index k = q; k < Q; ++k) table.col(p + k) = market_means(starts, table.col(p + k - q));
    table.rightCols(T) = sales.treatments.matrix();
    if (!sales.products.empty()) table.rightCols(1) = table.rightCols(1).array().log();
    table.rowwise() -= table.colwise().mean().eval();
    const Vector sizes = table.cwiseAbs2().transpose() * weights_;
    std::vector<Levels> factors = sales.factors;
    const std::vector<Index> all(n, 0);
    factors.push_back(sales.products.empty() ? Levels(all) : sales.products);
    AbsorbedEffects(factors, weights_, n).remove(table.data(), table.cols(), execution);
    Matrix left = table.rightCols(Q + T);
    const auto root_of = [&](const Matrix& X, Index first) {
      Matrix squares = inner_products(X, weights_.asDiagonal() * X);
      squares.diagonal() += kHardly * sizes.segment(first, X.cols()).cwiseMax(kEpsilon);
      return definite_root(squares);
    };
    const auto regressed = [&](const Matrix& X, const Matrix& root, const Matrix& Y) {
      Matrix found = inner_products(X, weights_.asDiagonal() * Y);
      solve_definite(root, found);
      return found;
    };
    if (const Matrix X = table.leftCols(p); p > 0)
      add_product(X, regressed(X, root_of(X, 0), left), left, -1);
    for (Index i = 0; i < n; ++i) {
      if (sales.live(i)) left.row(i).setZero();
    }
    instruments = left.leftCols(Q);
    root_ = root_of(instruments, p);
    slopes = regressed(instruments, root_, left.rightCols(T));
    moves = product(instruments, slopes);
    residuals = left.rightCols(T) - moves;
    if (!sales.products.empty()) add_own_answers(sales.products);
  }

  Index size() const { return instruments.cols(); }

  // (Q, groups): each group's share of the error in one treatment's slopes.
  Matrix influences(const Groups& groups, Index treatment) const {
    Matrix result = zeros(size(), groups.count);
    for (Index i = 0; i < instruments.rows(); ++i)
      result.col(groups.of_row[i]) +=
          weights_[i] * residuals(i, treatment) * instruments.row(i).transpose();
    solve_definite(root_, result);
    return result;
  }

  // For the first treatment, the squared t of each instrument's slope, and then the effective F of
  // all (Olea and Pflueger).
  Vector strengths(const Groups& groups, Index given) const {
    const Matrix errors = influences(groups, 0) * groups.small_sample_factor();
    Vector result(given + 1);
    for (Index k = 0; k < given; ++k) {
      // With its market's mean, it is judged by the stronger of the two.
      const auto square_of = [&](Index j) {
        return std::pow(slopes(j, 0), 2) / std::max(errors.row(j).squaredNorm(), 1 / kLargestValue);
      };
      result[k] = size() > given ? std::max(square_of(k), square_of(given + k)) : square_of(k);
    }
    result[given] = inner_products(root_, slopes.col(0)).squaredNorm() /
                    std::max(inner_products(root_, errors).squaredNorm(), 1 / kLargestValue);
    return result;
  }

 private:
  // By empirical Bayes, with the spread of the products' slopes from their moments.
  void add_own_answers(Levels products) {
    const Index J = count_codes(products);
    Eigen::ArrayXd squares = Eigen::ArrayXd::Constant(J, 1 / kLargestValue),
                   sums = Eigen::ArrayXd::Zero(J), noises = squares;
    for (Index i = 0; i < products.size(); ++i) {
      const double term = weights_[i] * moves(i, 0) * residuals(i, 0);
      squares[products[i]] += weights_[i] * moves(i, 0) * moves(i, 0);
      sums[products[i]] += term;
      noises[products[i]] += term * term;
    }
    const double spread = std::max((sums.square() - noises).sum() / squares.square().sum(), 0.0);
    const Eigen::ArrayXd own = spread * squares * sums / (spread * squares.square() + noises);
    for (Index i = 0; i < products.size(); ++i) {
      residuals(i, 0) -= own[products[i]] * moves(i, 0);
      moves(i, 0) *= 1 + own[products[i]];
    }
  }

  Vector weights_;
  Matrix root_;
};

}  // namespace ivbandit::detail
