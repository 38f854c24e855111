// One Gaussian posterior from many sources of evidence, with a ridge and noise that maximise the
// marginal likelihood. Every tuned fit in the library is solved here.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/evidence/priors.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/regression/newton.hpp"

namespace ivbandit::detail {

struct ModelFit {
  Matrix mean;                // (P, targets)
  Matrix root;                // Upper triangular, with covariance = root root'.
  Vector degrees_of_freedom;  // For each group, how many of its coefficients the data determine.
  bool converged = true;
};

// What a model has learnt of its variances, for the next one of the same build to start from.
struct Variances {
  std::vector<double> priors;
  std::vector<double> noises;
};

struct Model {
  std::vector<PriorGroup> groups;
  std::vector<Source> sources;
  Index targets = 1;  // Columns of b. They share every variance.

  // A source that is not quadratic. The posterior is then Laplace's, at the mode.
  struct Nonlinear {
    Likelihood likelihood;
    Vector start;
    double tolerance = kConverged;
  };
  std::optional<Nonlinear> nonlinear = {};
  double unit = 1;  // The variances are multiples of its square.

  Index size() const {
    Index total = 0;
    for (const PriorGroup& group : groups) total += group.size;
    return total;
  }

  bool learns_variances() const {
    return std::any_of(groups.begin(), groups.end(),
                       [](const PriorGroup& group) { return !group.variance.known; });
  }

  Vector prior_precision() const {
    Vector result(size());
    Index first = 0;
    for (const PriorGroup& group : groups) {
      result.segment(first, group.size).setConstant(1 / group.variance.value);
      first += group.size;
    }
    return result;
  }

  // The sum of normal / noise over the sources.
  Matrix information() const {
    Matrix total = zeros(size() + targets, size() + targets);
    for (const Source& source : sources) total += (1 / source.noise.value) * source.normal;
    return total;
  }

  // The posterior at the present variances.
  ModelFit fit(const Execution& execution) const {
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

  // One of MacKay's fixed-point steps: a variance becomes a sum of squares over its degrees of
  // freedom.
  void update_variances(const ModelFit& fit, const Execution& execution) {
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

  // The posterior after that many steps.
  ModelFit maximise_evidence(Index steps, const Execution& execution = {}) {
    ModelFit result = fit(execution);
    for (Index step = 0; step < steps; ++step) {
      update_variances(result, execution);
      result = fit(execution);
    }
    return result;
  }

  Variances variances() const {
    Variances result;
    for (const PriorGroup& group : groups) result.priors.push_back(group.variance.value);
    for (const Source& source : sources) result.noises.push_back(source.noise.value);
    return result;
  }

  // Starts from the variances of an earlier model, if that had the same build.
  void resume(const Variances& earlier) {
    if (earlier.priors.size() != groups.size() || earlier.noises.size() != sources.size()) return;
    const auto carry = [](double from, Variance& to) { to.value = to.known ? to.value : from; };
    for (Index g = 0; g < length(groups); ++g) carry(earlier.priors[g], groups[g].variance);
    for (Index s = 0; s < length(sources); ++s) carry(earlier.noises[s], sources[s].noise);
  }
};

}  // namespace ivbandit::detail
