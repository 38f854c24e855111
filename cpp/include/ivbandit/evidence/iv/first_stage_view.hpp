// Sums of dual IV, and the rows behind them, as the first stage sees them.
#pragma once

#include "ivbandit/evidence/iv/feature_solver.hpp"
#include "ivbandit/evidence/iv/whitening.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

// With v = [controls, phi, y], and q the whitened dual features. `kept` holds all the rows behind
// the sums, or a fair share of them. The sums, the rows and the execution must outlive this.
class FirstStageView {
 public:
  struct Block {
    Vector weights;  // Scaled up to stand for all rows.
    Matrix q;
    Matrix centred;    // v less its mean,
    Matrix left;       // and less its first-stage fit.
    Vector own_share;  // A row's leverage, over the share of its variance that its residual keeps.
  };

  FirstStageView(const FeatureSolver& sums, const Sample& kept, double lambda_dual, bool free_level,
                 const Execution& execution);

  const FeatureSolver& sums() const { return sums_; }
  const Matrix& cross() const { return cross_; }  // E[v q']
  const Vector& mean() const { return mean_; }    // E[v]

  template <typename Visit>
  void each_block(const Visit& visit) const {
    const double n = sums_.weight();
    const double scale_up = n / std::max(kept_.total_weight(), 1e-300);
    const Index m = cross_.cols() - 1;
    const Matrix dual_squares = whitening_.squares(sums_.moments(), execution_);
    for_blocks(kept_.size(), kBlockRows, [&](Index first, Index count) {
      execution_.checkpoint();
      const Sample rows = kept_.segment(first, count);
      Matrix all(count, sums_.moments().size());
      sums_.write_rows(rows, all);
      Block block;
      block.weights = scale_up * rows.weight_vector();
      block.q = whitening_(all.leftCols(sums_.dual().size()));
      block.centred = all.rightCols(mean_.size()).rowwise() - mean_.transpose();
      block.left = block.centred;
      add_product_transposed(block.q.rightCols(m), cross_.rightCols(m), block.left, -1);
      // With P the first stage's hat matrix, a residual's variance is (1 - 2 P_ii + (P^2)_ii) times
      // the noise's.
      const auto varying = block.q.rightCols(m);
      const Eigen::ArrayXd leverage = varying.rowwise().squaredNorm() / n;
      const Eigen::ArrayXd twice =
          product(varying, dual_squares).cwiseProduct(varying).rowwise().sum() / n;
      constexpr double kLeastKept = 1e-4;  // A row that fits itself exactly keeps none.
      block.own_share = leverage / (1 - 2 * leverage + twice).max(kLeastKept);
      visit(block);
    });
  }

 private:
  const FeatureSolver& sums_;
  Sample kept_;
  const Execution& execution_;
  Whitening whitening_;
  Matrix cross_;
  Vector mean_;
};

}  // namespace ivbandit::detail
