#pragma once

#include <utility>

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/model.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE bool Model::learns_variances() const {
  return std::any_of(groups.begin(), groups.end(),
                     [](const PriorGroup& group) { return !group.variance.known; });
}

IVBANDIT_INLINE Vector Model::prior_precision() const {
  Vector result(size());
  Index first = 0;
  for (const PriorGroup& group : groups) {
    result.segment(first, group.size).setConstant(1 / group.variance.value);
    first += group.size;
  }
  return result;
}

IVBANDIT_INLINE Matrix Model::information() const {
  Matrix total = zeros(size() + targets, size() + targets);
  for (const Source& source : sources) total += (1 / source.noise.value) * source.normal;
  return total;
}

IVBANDIT_INLINE ModelFit Model::fit(const Execution& execution) const {
  const Index P = size();
  Matrix total = information();
  const Vector prior = prior_precision();
  total.diagonal().head(P) += prior;
  ModelFit result{total.topRightCorner(P, targets), {}, Vector(length(groups))};
  Matrix L;
  if (nonlinear) {
    Mode mode = find_mode(nonlinear->likelihood, {total.topLeftCorner(P, P), result.mean},
                          nonlinear->start, nonlinear->tolerance, execution);
    result.mean = mode.theta;
    result.converged = mode.converged;
    L = std::move(mode.root);
  } else {
    L = definite_root(total.topLeftCorner(P, P), execution);
    solve_definite(L, result.mean);
  }
  result.root = inverse_root(L, execution);
  Vector determined = Vector::Zero(P);
  for (Index j = 0; j < P; ++j) determined += result.root.col(j).cwiseAbs2();
  determined = 1 - prior.array() * determined.array();
  for (Index g = 0, first = 0; g < length(groups); first += groups[g++].size)
    result.degrees_of_freedom[g] = determined.segment(first, groups[g].size).sum();
  return result;
}

IVBANDIT_INLINE void Model::update_variances(const ModelFit& fit, const Execution& execution) {
  const Index P = size();
  const double per_target = 1 / (static_cast<double>(targets) * unit * unit);
  for (Index g = 0, first = 0; g < length(groups); first += groups[g++].size) {
    const double squares = fit.mean.middleRows(first, groups[g].size).squaredNorm();
    if (groups[g].size > 0)
      groups[g].variance.update(squares * per_target, fit.degrees_of_freedom[g]);
  }
  Matrix contrast(P + targets, targets);  // [A b] contrast = A theta - b.
  contrast << fit.mean, -Matrix::Identity(targets, targets);
  Matrix covariance;
  for (Source& source : sources) {
    if (source.noise.known) continue;
    const bool plain = source.squares.size() == 0;
    if (plain && covariance.size() == 0) covariance = times_own_transpose(fit.root, execution);
    const Matrix& squares = plain ? source.normal : source.squares;
    const double residual = product(squares, contrast).cwiseProduct(contrast).sum();
    const double used =
        plain ? covariance.cwiseProduct(squares.topLeftCorner(P, P)).sum() / source.noise.value
              : fit.degrees_of_freedom.sum();
    source.noise.update(residual * per_target, source.rows - used);
  }
}

IVBANDIT_INLINE ModelFit Model::maximise_evidence(Index steps, const Execution& execution) {
  ModelFit result = fit(execution);
  for (Index step = 0; step < steps; ++step) {
    update_variances(result, execution);
    result = fit(execution);
  }
  return result;
}

IVBANDIT_INLINE Variances Model::variances() const {
  Variances result;
  for (const PriorGroup& group : groups) result.priors.push_back(group.variance.value);
  for (const Source& source : sources) result.noises.push_back(source.noise.value);
  return result;
}

IVBANDIT_INLINE void Model::resume(const Variances& earlier) {
  if (earlier.priors.size() != groups.size() || earlier.noises.size() != sources.size()) return;
  const auto carry = [](double from, Variance& to) { to.value = to.known ? to.value : from; };
  for (Index g = 0; g < length(groups); ++g) carry(earlier.priors[g], groups[g].variance);
  for (Index s = 0; s < length(sources); ++s) carry(earlier.noises[s], sources[s].noise);
}

}  // namespace ivbandit::detail
