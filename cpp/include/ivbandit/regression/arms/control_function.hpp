// What a confounded log says about the arm model. With v what the instruments and the context leave
// unexplained of the action, the hidden variable is taken to act through v (Blundell and Powell):
//
//   y = pairs . theta + the effects of the levels + h(v, context) . gamma + q . delta + noise
//
// q is a basis of the first stage, and delta stands for that stage's own error. The levels are
// absorbed, so a level may go with the instruments in any way, and each costs only its own rows.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/linalg/pivoted_cholesky.hpp"
#include "ivbandit/regression/arms/arm_sums.hpp"

namespace ivbandit::detail {

// The rows that set each level.
class LevelRows {
 public:
  LevelRows(MatrixView contexts, const std::vector<Index>& levels) : rows_(levels.size()) {
    std::vector<Index> counts(contexts.rows());
    for (Index i = 0; i < contexts.rows(); ++i) {
      for (Index l = 0; l < length(levels); ++l) {
        if (contexts(i, levels[l]) == 0) continue;
        rows_[l].push_back(i);
        overlap_ = counts[i]++ > 0 || overlap_;
      }
    }
  }

  const std::vector<Index>& operator[](Index level) const { return rows_[level]; }
  Index count_in_use() const {
    return std::count_if(rows_.begin(), rows_.end(),
                         [](const auto& rows) { return !rows.empty(); });
  }

  // Takes from a column all that the levels and a constant explain, by alternating projections.
  // Returns each level's effect.
  Vector absorb(VectorOut column) const {
    constexpr int kMostSweeps = 50;
    constexpr double kSettled = 1e-8;  // The share of the squares that a last sweep may remove.
    Vector effects = Vector::Zero(length(rows_));
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      column.array() -= column.mean();
      const double before = column.squaredNorm();
      for (Index l = 0; l < length(rows_); ++l) {
        double sum = 0;
        for (const Index i : rows_[l]) sum += column[i];
        const double mean = sum / std::max(static_cast<double>(rows_[l].size()), 1.0);
        for (const Index i : rows_[l]) column[i] -= mean;
        effects[l] += mean;
      }
      if (!overlap_ || before - column.squaredNorm() <= kSettled * before) break;
    }
    return effects;
  }

  Matrix absorbed(Matrix table) const {
    for (Index j = 0; j < table.cols(); ++j) absorb(table.col(j));
    return table;
  }

 private:
  std::vector<std::vector<Index>> rows_;
  bool overlap_ = false;  // Whether a row sets more than one.
};

// [h, q] for a log, each column in units of the prior deviation of its coefficient.
inline Matrix control_columns(const Log& log, const ArmFeatures& features, const Matrix& Phi,
                              const Matrix& Psi, const LevelRows& levels,
                              const Execution& execution) {
  constexpr Index kInstrumentLandmarks = 8;  // More would mostly add weak instruments.
  constexpr Index kFirstStageControls = 128;
  constexpr Index kMostInteractions = 64;
  constexpr double kFree = 30;   // The bias of a trend, so that only the instruments tell it.
  constexpr double kBend = 0.3;  // That of anything else.
  const Index n = Phi.rows();
  const RowMatrix sample = spread_sample(log.instruments, kArmTuning.sample_rows);
  const AdaptiveFeatures of_instruments(RobustColumns::without_levels(sample), sample, {},
                                        kInstrumentLandmarks, kFirstStageControls, execution);
  const Matrix controls = Phi.leftCols(std::min(Phi.cols(), kFirstStageControls));
  const Matrix W = levels.absorbed(side_by_side(controls, of_instruments(log.instruments)));
  const Matrix Q = PivotedCholesky(squares_of(W, execution), {W.cols(), kCollinear}).whiten(W);
  Matrix V =
      levels.absorbed(Psi.middleCols(1, features.action.count_of(AdaptiveFeatures::kLinear)));
  V -= product(Q, inner_products(Q, V, execution), execution);

  const Index partners = std::min(features.context.count_of(AdaptiveFeatures::kLinear),
                                  kMostInteractions / std::max<Index>(V.cols(), 1));
  Matrix H(n, V.cols() * (3 + partners));
  for (Index j = 0, at = 0; j < V.cols(); ++j) {
    const Eigen::ArrayXd v =
        V.col(j) / std::max(std::sqrt(V.col(j).squaredNorm() / static_cast<double>(n)), kCollinear);
    const Eigen::ArrayXd tamed = (v / 2).tanh();
    H.col(at++) = kFree * v;
    H.col(at++) = kBend * v * tamed;
    H.col(at++) = kBend * (v - 2 * tamed);
    for (Index k = 1; k <= partners; ++k) H.col(at++) = v * Phi.col(k).array();
  }
  // Q is orthonormal, and the confounder's share of the reward has a deviation of at most 1.
  return side_by_side(levels.absorbed(std::move(H)), Q);
}

// As the sums of rounds that the policy might have played itself, in the posterior's features and
// units. All of the context must be exogenous.
inline ArmSums sums_of_confounded(const Log& log, const ArmPosterior& units,
                                  const Vector& multiples, const Execution& execution) {
  constexpr int kNoiseSteps = 3;
  const ArmFeatures& features = *units.features;
  const Index n = log.rewards.size();
  const Index P = features.pairs();
  const auto rows = static_cast<double>(n);
  const LevelRows levels(log.contexts, features.levels());
  const Matrix Phi = features.context(log.contexts);
  const Matrix Psi = features.action(log.actions_taken);
  const Matrix raw =
      side_by_side(features.paired(Phi, Psi),
                   (log.rewards.vector().array() - units.centre).matrix() / units.scale);
  const Matrix H = control_columns(log, features, Phi, Psi, levels, execution);
  const Matrix S = squares_of(side_by_side(H, levels.absorbed(raw)), execution);

  // A first fit finds the noise that is left beside the controls, and the noise beside f alone.
  const Index all = H.cols() + P;
  const Vector variances = features.usual_variances().cwiseProduct(multiples);
  Vector precisions = Vector::Ones(all);
  for (Index k = 0; k < P; ++k) precisions[H.cols() + k] = 1 / variances[features.group_of_pair(k)];
  const auto within = static_cast<double>(std::max<Index>(n - levels.count_in_use() - 1, 0));
  const auto variance_of = [&](double squares, double degrees) {
    return (std::max(squares, 0.0) + kArmTuning.noise_strength * kArmTuning.noise) /
           (std::max(within - degrees, 0.0) + kArmTuning.noise_strength);
  };
  double noise = kArmTuning.noise;
  double degrees = 0;
  Vector contrast(all + 1);
  for (int step = 0; step < kNoiseSteps; ++step) {
    Matrix precision = S.topLeftCorner(all, all) / noise;
    precision.diagonal() += precisions;
    const Matrix root = inverse_root(definite_root(precision, execution), execution);
    contrast << -product(root, inner_products(root, S.col(all).head(all))) / noise, 1;
    degrees = static_cast<double>(all) - root.rowwise().squaredNorm().dot(precisions);
    noise = variance_of(contrast.dot(product(S, contrast).col(0)), degrees);
  }
  Vector residuals = product(raw, contrast.tail(P + 1));
  contrast[H.cols()] -= residuals.mean();  // The first pair is the constant.
  const Vector theta = -contrast.segment(H.cols(), P);
  const Vector effects = levels.absorb(residuals);
  const double live_noise = variance_of(residuals.squaredNorm(), 0);

  ArmSums sums = ArmSums::none(units.features);
  PartSums& pooled = sums.pooled;
  const Picks structural = Picks().run(H.cols(), P + 1);
  pooled.squares =
      (picked(S, structural) - explained(S, structural, Picks().run(0, H.cols()), noise)) *
      (live_noise / noise);
  const Vector mean = raw.colwise().mean();
  add_outer(mean, mean, pooled.squares, rows);
  pooled.rows = rows;
  pooled.squares(P, P) +=
      std::max(rows - degrees, 0.0) * live_noise - pooled.residual_squares(theta);
  for (Index l = 0; l < effects.size(); ++l) {
    pooled.level_weights[l] = static_cast<double>(levels[l].size());
    pooled.level_sums[l] = pooled.level_weights[l] * effects[l];
  }
  return sums;
}

}  // namespace ivbandit::detail
