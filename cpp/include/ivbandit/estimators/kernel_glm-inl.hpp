#pragma once

#include <utility>

#include "ivbandit/estimators/kernel_glm.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/likelihood_expansion.hpp"
#include "ivbandit/model/solver.hpp"

namespace ivbandit {

IVBANDIT_INLINE KernelGLM::KernelGLM(const KernelGLMOptions& options) : options_(options) {
  detail::require_positive(options.ridge, "ridge");
  detail::require(options.intercept >= 0, "intercept must be at least 0, got ", options.intercept);
  detail::require_between<Index>(options.rank, 1, limits::kFeatures, "rank");
}

IVBANDIT_INLINE void KernelGLM::fit(MatrixView X, Span<double> y, Span<double> weights,
                                    const Execution& execution) {
  const Sample sample{X, y, X, weights};
  detail::check_sample(sample, options_.kernel.largest_input());
  options_.kernel.check(X.cols());
  for (const double value : y) options_.family.require_support(value);
  detail::SampleStore ordered(X.cols(), X.cols());
  detail::FeatureMap map =
      detail::FeatureMap::within(options_.kernel, detail::in_standard_order(sample, ordered).X,
                                 2 * options_.rank, options_.rank, execution);
  const Index p = 1 + map.size();
  detail::require(X.rows() * p <= limits::kStoredFeatures, "the fit would hold ", X.rows(),
                  " rows of ", p, " features, and the limit is ", limits::kStoredFeatures,
                  " numbers; lower the rank");
  const bool level = options_.intercept > 0;
  detail::Likelihood likelihood{options_.family,
                                detail::side_by_side(Vector::Constant(X.rows(), level ? 1 : 0),
                                                     map(Matrix(X.matrix()), execution)),
                                sample.weight_vector(),
                                sample.weight_vector().cwiseProduct(y.vector())};
  constexpr double kNoPenalty = 1e-12;  // It keeps the level finite where all rewards are 0.
  const double level_ridge =
      level ? std::max(options_.ridge / std::pow(options_.intercept, 2), kNoPenalty)
            : options_.ridge;
  detail::Model model;
  model.append(1, detail::Variance::exactly(1 / level_ridge));
  model.append(p - 1, detail::Variance::exactly(1 / options_.ridge));
  Vector start = Vector::Zero(p);
  if (level) start[0] = options_.family.score(likelihood.sums.sum() / likelihood.counts.sum());
  detail::LikelihoodExpansion expansion(model, std::move(likelihood), std::move(start));
  detail::ModelFit found = detail::solve(model, {}, execution, &expansion);
  detail::require(found.converged, "the likelihood did not converge; rescale X or raise the ridge");
  if (!level) found.root.row(0).setZero();
  errors_ = {map, Vector::Zero(p - 1), detail::times_own_transpose(found.root, execution),
             1 / options_.ridge};
  score_ = detail::KernelFunction(std::move(map), found.mean.col(0).tail(p - 1), found.mean(0, 0));
  columns_ = X.cols();
}

IVBANDIT_INLINE Vector KernelGLM::predict(MatrixView X, const Execution& execution) const {
  return scores(X, execution).unaryExpr([&](double z) { return options_.family.mean(z); });
}

}  // namespace ivbandit
