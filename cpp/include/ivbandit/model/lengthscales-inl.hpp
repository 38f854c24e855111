#pragma once

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/lengthscales.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

// For each column j:  sum_ik W(i, k) (a_ij - b_kj)^2.
inline Vector weighted_square_gaps(const Matrix& W, const Matrix& A, const Matrix& B) {
  return inner_products(A.cwiseAbs2(), W.rowwise().sum()) +
         inner_products(B.cwiseAbs2(), W.colwise().sum().transpose()) -
         2 * product(W, B).cwiseProduct(A).colwise().sum().transpose();
}

// The chain rule from Phi = k(X, U) L^-T, with k(U, U) = L L', to the log length scales:
//   d/dk(X, U) = G L^-1,    d/dk(U, U) = -L^-T Phi' G L^-1 / 2,    dk/dlog l_j = k (gap_j / l_j)^2
// G: (n, rank) is the slope with respect to Phi.
inline Vector lengthscale_gradient(const DefaultKernel& kernel, const Landmarks& landmarks,
                                   const MatrixIn& X, const MatrixIn& G) {
  const Matrix cross = gram_of(landmarks.kernel, X, landmarks.points);
  const Matrix inverse = inverse_root(landmarks.triangle);
  Matrix by_cross = zeros(G.rows(), G.cols());
  add_product_transposed(G, inverse, by_cross);
  const Matrix by_own = product(inverse, inner_products(inverse, inner_products(cross, by_cross)));
  const Matrix own = gram_of(landmarks.kernel, landmarks.points, landmarks.points);
  const auto scaled = [&](const MatrixIn& points) {
    return scaled_inputs(landmarks.kernel.terms()[0].factors[0], points, kernel.scales.centre);
  };
  const Matrix U = scaled(landmarks.points);
  return weighted_square_gaps(by_cross.cwiseProduct(cross), scaled(X), U) -
         weighted_square_gaps(by_own.cwiseProduct(own), U, U) / 2;
}

IVBANDIT_INLINE void tune_lengthscales(DefaultKernel& kernel, const MatrixIn& X,
                                       const EvidenceSlope& slope, Index steps,
                                       const Execution& execution, double firmness) {
  if (!kernel.columns.empty()) {
    const Span<Index> read(kernel.columns);
    DefaultKernel narrow = kernel.narrowed();
    tune_lengthscales(narrow, Matrix(X(Eigen::indexing::all, read)), slope, steps, execution,
                      firmness);
    kernel.log_lengths(read) = narrow.log_lengths;
    return;
  }
  constexpr Index kCandidates = kTuning.played_rows_a_landmark * kTuning.rank;
  const Matrix candidates = X(spread_rows(X.rows(), kCandidates), Eigen::indexing::all);
  // Each log length is its block's mean, which is free to wander, plus a part of its own, which is
  // held the closer to 0 the more such parts the data must determine.
  const double mean_precision = firmness * kTuning.shared_length_precision;
  const double own_precision = firmness * kTuning.own_length_precision;
  const Index d = X.cols();
  // For the parts, and then for the two means.
  Eigen::ArrayXd stride = Eigen::ArrayXd::Constant(d + 2, kTuning.first_stride);
  Eigen::ArrayXd last = Eigen::ArrayXd::Zero(d + 2);
  for (Index step = 0; step < steps; ++step) {
    execution.checkpoint();
    const Features features = kernel.features(candidates, kTuning.rank);
    const Landmarks& landmarks = *features.map().landmarks();
    const Matrix G =
        slope(features, features(X)).rightCols(landmarks.size()) * features.unit().tail<1>()[0];
    Eigen::ArrayXd uphill = Eigen::ArrayXd::Zero(d + 2);
    uphill.head(d) = lengthscale_gradient(kernel, landmarks, X, G);
    if (!uphill.allFinite()) return;
    for (Index b = 0; b < 2; ++b) {
      const auto [first, count] = kernel.blocks()[b];
      if (count == 0) continue;
      const auto logs = kernel.log_lengths.segment(first, count).array();
      auto own = uphill.segment(first, count);
      uphill[d + b] =
          own.sum() - mean_precision * (logs.mean() - DefaultKernel::usual_log_length(count));
      own -= own.mean() + own_precision * static_cast<double>(count) * (logs - logs.mean());
    }
    uphill = uphill.sign();
    stride = (uphill * last < 0)
                 .select(stride / 2, (stride * kTuning.stride_growth).min(kTuning.longest_stride));
    last = uphill;
    const Eigen::ArrayXd move = uphill * stride;
    for (Index b = 0; b < 2; ++b) {
      const auto [first, count] = kernel.blocks()[b];
      if (count == 0) continue;
      const auto own = move.segment(first, count);
      const double damping =
          std::min(1.0, std::sqrt(kTuning.undamped_columns / static_cast<double>(count)));
      kernel.log_lengths.segment(first, count).array() +=
          move[d + b] + damping * (own - own.mean());
    }
    kernel.log_lengths = kernel.log_lengths.cwiseMax(kTuning.shortest_log_length)
                             .cwiseMin(kTuning.longest_log_length);
  }
}

IVBANDIT_INLINE Matrix source_slope(const MatrixIn& A, const MatrixIn& B, const MatrixIn& mean,
                                    const MatrixIn& covariance, double noise) {
  Matrix slope = product(A, covariance) * -static_cast<double>(B.cols());
  add_product_transposed(B - product(A, mean), mean, slope);
  return slope / noise;
}

IVBANDIT_INLINE RowSpace::RowSpace(const Vector& weights, const Matrix& nuisance)
    : roots_(weights.cwiseSqrt()) {
  Matrix removed(roots_.size(), 1 + nuisance.cols());
  removed.col(0).setOnes();
  if (nuisance.cols() > 0) removed.rightCols(nuisance.cols()) = nuisance;
  removed = roots_.asDiagonal() * removed;
  removed_ = PivotedCholesky(squares_of(removed), {removed.cols(), kCollinear}).whiten(removed);
}

IVBANDIT_INLINE double RowSpace::weight() const { return roots_.squaredNorm(); }

IVBANDIT_INLINE Matrix RowSpace::operator()(const MatrixIn& F) const {
  return without(roots_.asDiagonal() * F);
}

IVBANDIT_INLINE Matrix RowSpace::adjoint(const Matrix& G) const {
  return roots_.asDiagonal() * without(G);
}

IVBANDIT_INLINE Matrix RowSpace::standardised(const MatrixIn& Y) const {
  constexpr double kExplained = 1e-9;  // Less than this is rounding, and must not be magnified.
  const ColumnScales scales = ColumnScales::of(Y);
  Matrix result =
      (*this)((Y.rowwise() - scales.centre.transpose()) * scales.scale.cwiseInverse().asDiagonal());
  for (Index j = 0; j < result.cols(); ++j) {
    const double deviation = result.col(j).norm() / std::sqrt(weight());
    result.col(j) *= deviation > kExplained ? 1 / deviation : 0;
  }
  return result;
}

IVBANDIT_INLINE Matrix RowSpace::without(Matrix F) const {
  add_product(removed_, inner_products(removed_, F), F, -1);
  return F;
}

IVBANDIT_INLINE RegressionEvidence::RegressionEvidence(RowSpace space, Matrix targets,
                                                       Variance noise)
    : space_(std::move(space)), targets_(std::move(targets)), noise_(noise) {}

IVBANDIT_INLINE Model RegressionEvidence::fit(const Features& features, const Matrix& F,
                                              Index steps) {
  rows_ = space_(F);
  Model model;
  model.targets = targets_.cols();
  model.append_groups(features.groups());
  model.sources.push_back({squares_of(side_by_side(rows_, targets_)), {}, space_.rows(), noise_});
  model.resume(variances_);
  posterior_ = solve(model, {steps});
  variances_ = model.variances();
  return model;
}

IVBANDIT_INLINE Matrix RegressionEvidence::operator()(const Features& features, const Matrix& F) {
  const double noise = fit(features, F, kTuning.steps_a_length_step).sources[0].noise.value;
  const Matrix covariance = times_own_transpose(posterior_.root);
  return space_.adjoint(source_slope(rows_, targets_, posterior_.mean, covariance, noise));
}

}  // namespace ivbandit::detail
