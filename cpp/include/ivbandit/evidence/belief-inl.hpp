#pragma once

#include "ivbandit/evidence/belief.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE double score_near(const Response& response, double mean) {
  constexpr double kReach =
      5;  // From the score of the mean reward: a factor of 150 in odds or in amount.
  const double score = response.score(mean);
  return response.is_linear() ? score : std::clamp(score, -kReach, kReach);
}

IVBANDIT_INLINE Matrix Belief::form(const Response& response,
                                    const std::function<Matrix(Index, Index)>& design,
                                    const Vector& offsets, const Execution& execution) const {
  Matrix result;
  for_blocks(means.size(), std::max(kBlockRows, loadings.rows()), [&](Index first, Index count) {
    execution.checkpoint();
    // m - means = J [theta, -1],  to first order around the score of each mean.
    Matrix J = side_by_side(design(first, count), Vector::Zero(count));
    const Index P = J.cols() - 1;
    Vector slopes(count);
    for (Index i = 0; i < count; ++i) {
      const double score = score_near(response, means[first + i]);
      slopes[i] = response.slope(score);
      J(i, P) = score - (offsets.size() > 0 ? offsets[first + i] : 0) +
                (means[first + i] - response.mean(score)) / slopes[i];
    }
    J = slopes.asDiagonal() * J;
    if (first == 0) {
      Matrix jointly = inner_products(loadings, J.topRows(loadings.rows()), execution);
      jointly.col(P) += targets;
      result = squares_of(jointly, execution);
    }
    J.col(P) += surprises.segment(first, count);
    add_lower_products(roots.segment(first, count).asDiagonal() * J, result, execution);
  });
  mirror_lower(result);
  return result;
}

IVBANDIT_INLINE Matrix Belief::form(const Response& response, const Features& features,
                                    const Execution& execution) const {
  const auto design = [&](Index first, Index count) {
    return side_by_side(Vector::Ones(count), features(Matrix(points.middleRows(first, count))));
  };
  return form(response, design, {}, execution);
}

IVBANDIT_INLINE TuningProblem Belief::tuning_problem() const {
  const std::vector<Index> picks = spread_rows(means.size(), kTuning.rows);
  Vector precisions = roots.cwiseAbs2();
  precisions.head(loadings.rows()) += loadings.rowwise().squaredNorm();
  const double deviation = rewards.deviation();
  const RowSpace space(deviation * deviation * credence(deviation * deviation) * precisions(picks));
  const Vector observed = (means + surprises).array() - rewards.mean;
  return {points(picks, Eigen::indexing::all),
          {space, space(Vector(observed(picks) / deviation)), Variance::exactly(1)}};
}

}  // namespace ivbandit::detail
