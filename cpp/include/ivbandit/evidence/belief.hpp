// Sums hold for one kind of features and one link. This is what they say of the mean reward m
// itself at some points, which holds for any:
//
//   roots_i (m_i - means_i - surprises_i) ~ N(0, 1),      loadings' (m - means) ~ N(targets, I)
//
// A point that was kept as a row has its real rewards in the first term, and one that stands for
// summed rows has no surprise. The second term is a log's, whose errors go together.
#pragma once

#include <functional>

#include "ivbandit/model/lengthscales.hpp"
#include "ivbandit/model/response.hpp"

namespace ivbandit::detail {

struct Belief {
  RowMatrix points;  // [context, action]
  Vector means, roots, surprises;
  Matrix loadings;  // For the first points.
  Vector targets;
  double noise = 1;  // The variance of a reward that these precisions rest on.
  RewardSummary rewards;
  RewardSigns signs;

  // The same as a source over [theta, the target], for the scores  design theta + offsets  under
  // this response. design(first, count) gives those rows, and `offsets` may be empty.
  Matrix form(const Response& response, const std::function<Matrix(Index, Index)>& design,
              const Vector& offsets, const Execution& execution) const;

  // For the scores  level + beta . features.
  Matrix form(const Response& response, const Features& features, const Execution& execution) const;

  // A few rewards may be alike by luck. This is the share of its precision that is left once its
  // noise has been pooled with one reward of this variance.
  double credence(double variance) const { return noise / (noise + variance / rewards.count); }

  TuningProblem tuning_problem() const;
};

// The score of a mean reward, kept to where the link still has a slope to speak of.
double score_near(const Response& response, double mean);

}  // namespace ivbandit::detail
