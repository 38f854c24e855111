// One Gaussian posterior from many sources of evidence, with a ridge and noise that maximise the
// marginal likelihood. Every tuned fit in the library is solved here.
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/model/newton.hpp"
#include "ivbandit/model/source.hpp"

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

  bool learns_variances() const;
  Vector prior_precision() const;

  // The sum of normal / noise over the sources.
  Matrix information() const;

  // The posterior at the present variances.
  ModelFit fit(const Execution& execution) const;

  // One of MacKay's fixed-point steps: a variance becomes a sum of squares over its degrees of
  // freedom.
  void update_variances(const ModelFit& fit, const Execution& execution);

  // The posterior after that many steps.
  ModelFit maximise_evidence(Index steps, const Execution& execution = {});
  Variances variances() const;

  // Starts from the variances of an earlier model, if that had the same build.
  void resume(const Variances& earlier);
};

}  // namespace ivbandit::detail
