#pragma once

#include <utility>

#include "ivbandit/learning/two_stage_learner.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE TwoStageLearner::TwoStageLearner(TwoStageSettings settings) : settings_(settings) {
  require_non_negative(settings_.noise, "noise");
  require_positive(settings_.ridge, "ridge");
  require(settings_.delta > 0 && settings_.delta < 1,
          "delta must lie strictly between 0 and 1, got ", settings_.delta);
}

IVBANDIT_INLINE void TwoStageLearner::check_layout(const Layout& layout, Index /*arms*/) const {
  constexpr Index kMostColumns =
      4096;  // Each reward costs their square, and the cube of those in use.
  require(layout.inputs() + layout.instrument <= kMostColumns, "OFULIV takes at most ",
          kMostColumns, " columns of context, action and instrument, got ",
          layout.inputs() + layout.instrument);
}

IVBANDIT_INLINE void TwoStageLearner::start(const Layout& layout) {
  const Index d = layout.inputs();
  exogenous_ = layout.instrument == 0 ? d : (layout.instruments_by_arm ? 0 : layout.action);
  const Index q = layout.instrument + exogenous_;
  sums_.setZero(q, q + d + 1);
  features_ = shared(Features(FeatureMap::exact(Kernel::linear(0), MatrixView(nullptr, 0, d))));
}

IVBANDIT_INLINE void TwoStageLearner::add(const RewardedRound& round,
                                          const Execution& /*execution*/) {
  const Span<double> instrument = round.instrument(round.taken);
  const Index d = features_->size();
  Vector x(d), row(sums_.cols());
  x << round.context.vector(), round.actions[round.taken].vector();
  row << instrument.vector(), x.tail(exogenous_), x, round.reward;
  for (Index j = 0; j < row.size(); ++j) {
    if (row[j] != 0) sums_.col(j) += row[j] * row.head(sums_.rows());
  }
  publish();
}

IVBANDIT_INLINE void TwoStageLearner::add_log(const Log& /*log*/, const Execution& /*execution*/) {
  fail("OFULIV learns from its own rounds only, and takes no log; IVBandit takes one");
}

IVBANDIT_INLINE void TwoStageLearner::publish() {
  // Records leave room for many columns. One that was always 0 keeps its prior, and needs no solve.
  const Index all_z = sums_.rows(), all_x = features_->size();
  std::vector<Index> z, columns, coefficients;
  for (Index j = 0; j < all_z + all_x; ++j) {
    if (j != 0 && j != all_z && (sums_.col(j).array() == 0).all()) continue;
    columns.push_back(j);
    j < all_z ? z.push_back(j) : coefficients.push_back(1 + j - all_z);
  }
  columns.push_back(all_z + all_x);
  const Matrix sums = sums_(z, columns);
  const Index q = length(z), d = length(coefficients);
  const Matrix G_root = definite_root(sums.leftCols(q) + settings_.ridge * Matrix::Identity(q, q));
  const Matrix whitened = product(inverse_root(G_root).transpose().eval(), sums.rightCols(d + 1));
  const Matrix moments = product(whitened.leftCols(d).transpose().eval(), whitened);
  const Matrix H_root =
      definite_root(moments.leftCols(d) + settings_.ridge * Matrix::Identity(d, d));
  Matrix beta = moments.rightCols(1);
  solve_definite(H_root, beta);
  const double information =
      log_determinant(G_root) - static_cast<double>(q) * std::log(settings_.ridge);

  Posterior next;  // Its first coefficient is the level, which this model lacks.
  next.features = features_;
  next.constant = 0;
  next.theta.setZero(1 + all_x);
  next.theta(coefficients) = beta.col(0);
  next.root.setZero(1 + all_x, 1 + all_x);
  next.root.diagonal().setConstant(1 / std::sqrt(settings_.ridge));
  next.root(coefficients, coefficients) = inverse_root(H_root);
  next.prior_variances.setConstant(all_x, 1 / settings_.ridge);
  next.certified_width = settings_.noise * std::sqrt(information - 2 * std::log(settings_.delta));
  posterior_ = std::move(next);
}

}  // namespace ivbandit::detail
