// The kernel of an exponential-family model, when it is left to the data.
#pragma once

#include "ivbandit/evidence/family.hpp"
#include "ivbandit/regression/lengthscales.hpp"

namespace ivbandit::detail {

// Near its mode the likelihood is that of a regression of  z + residual / weight,  with the weights
// as known precisions (Laplace). This climbs that regression's evidence.
// X: (n, d).  scores, counts and sums: (n).  `unit` is that of the scores.
inline void tune_by_laplace(DefaultKernel& kernel, const Family& family, const Matrix& X,
                            const Vector& scores, const Vector& counts, const Vector& sums,
                            double unit, const Execution& execution) {
  const std::vector<Index> picks = spread_rows(X.rows(), kTuningRows);
  Vector weights(length(picks));
  Vector targets(length(picks));
  for (Index i = 0; i < length(picks); ++i) {
    const Index a = picks[i];
    weights[i] = std::max(counts[a] * family.expected_weight(scores[a]), 1e-12);
    targets[i] = (scores[a] + family.residual(scores[a], counts[a], sums[a]) / weights[i]) / unit;
  }
  const RowSpace space(weights);
  RegressionEvidence evidence(space, space(targets.array() - targets[0]), Variance::exactly(1));
  // A bandit plays where it expects most, which says little about length scales: hence a firm
  // prior.
  constexpr double kFirmness = 30;
  tune_lengthscales(kernel, X(picks, Eigen::indexing::all), std::ref(evidence), 6, execution,
                    kFirmness);
}

}  // namespace ivbandit::detail
