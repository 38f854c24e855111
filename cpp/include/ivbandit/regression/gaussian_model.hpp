// A Gaussian linear model that sets its own ridge and noise by maximising the marginal likelihood.
// Everything here is in standard units, where the target and each group of features have
// variance 1.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "ivbandit/base/archive.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/picks.hpp"

namespace ivbandit::detail {

// A variance to estimate, with a hyperprior that counts as `strength` observations of `usual`.
struct Variance {
  double value = 1;
  double usual = 1;
  double strength = 1;
  bool known = false;

  static Variance exactly(double value) { return {value, value, 0, true}; }

  void update(double squares, double freedom) {
    constexpr double kLeast = 1e-9;
    constexpr double kMost = 1e18;
    if (known) return;
    const double count = std::max(freedom, 0.0) + strength + 1e-12;
    value = std::clamp((std::max(squares, 0.0) + strength * usual) / count, kLeast, kMost);
  }

  void serialize(Archive& archive) { archive(value, usual, strength, known); }
};

// Consecutive coefficients with the prior N(0, variance I).
struct PriorGroup {
  Index size = 0;
  Variance variance;

  void serialize(Archive& archive) { archive(size, variance); }
};

// Observations  b ~ N(A theta, noise I),  given as  normal = [A b]' [A b].
struct Source {
  Matrix normal;
  // For whitened moments, the sums of squares of the rows behind them: their residuals, not those
  // of b, measure the noise. Empty for a plain regression.
  Matrix squares;
  double rows = 0;
  Variance noise;

  // Only the variances of a model are saved.
  void serialize(Archive& archive) { archive(noise); }
};

struct Posterior {
  Matrix mean;        // (P, targets)
  Matrix root;        // Upper triangular, with covariance = root root'.
  Matrix covariance;  // Empty unless a variance was updated.
  Vector freedom;     // For each group, how many of its coefficients the data determine.
};

struct GaussianModel {
  std::vector<PriorGroup> groups;
  std::vector<Source> sources;
  Index targets = 1;  // Columns of b. They share every variance.

  Index size() const {
    Index total = 0;
    for (const PriorGroup& group : groups) total += group.size;
    return total;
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
    Matrix total = Matrix::Zero(size() + targets, size() + targets);
    for (const Source& source : sources) total += (1 / source.noise.value) * source.normal;
    return total;
  }

  Posterior posterior(const Execution& execution) const {
    const Index P = size();
    Matrix total = information();
    const Vector prior = prior_precision();
    total.diagonal().head(P) += prior;
    const Matrix L = definite_root(total.topLeftCorner(P, P), execution);
    Posterior result{
        total.topRightCorner(P, targets), inverse_root(L, execution), {}, Vector(length(groups))};
    solve_definite(L, result.mean);
    Vector determined = Vector::Zero(P);
    for (Index j = 0; j < P; ++j) determined += result.root.col(j).cwiseAbs2();
    determined = 1 - prior.array() * determined.array();
    for (Index g = 0, first = 0; g < length(groups); first += groups[g++].size) {
      result.freedom[g] = determined.segment(first, groups[g].size).sum();
    }
    return result;
  }

  // One of MacKay's fixed-point steps: a variance becomes a sum of squares over its freedom.
  void update(Posterior& fit, const Execution& execution) {
    const Index P = size();
    const auto per_target = 1 / static_cast<double>(targets);
    fit.covariance = times_own_transpose(fit.root, execution);
    for (Index g = 0, first = 0; g < length(groups); first += groups[g++].size) {
      const double squares = fit.mean.middleRows(first, groups[g].size).squaredNorm();
      groups[g].variance.update(squares * per_target, fit.freedom[g]);
    }
    Matrix contrast(P + targets, targets);  // [A b] contrast = A theta - b.
    contrast << fit.mean, -Matrix::Identity(targets, targets);
    for (Source& source : sources) {
      if (source.noise.known) continue;
      const bool plain = source.squares.size() == 0;
      const Matrix& squares = plain ? source.normal : source.squares;
      const double residual = product(squares, contrast).cwiseProduct(contrast).sum();
      const double used = plain ? fit.covariance.cwiseProduct(squares.topLeftCorner(P, P)).sum() /
                                      source.noise.value
                                : fit.freedom.sum();
      source.noise.update(residual * per_target, source.rows - used);
    }
  }

  // The posterior after that many steps.
  Posterior maximise_evidence(Index steps, const Execution& execution = {}) {
    Posterior fit = posterior(execution);
    for (Index step = 0; step < steps; ++step) {
      update(fit, execution);
      fit = posterior(execution);
    }
    return fit;
  }

  // Starts from the variances of an earlier model of the same build.
  void resume(const GaussianModel& earlier) {
    if (earlier.groups.size() != groups.size() || earlier.sources.size() != sources.size()) return;
    const auto carry = [](const Variance& from, Variance& to) {
      if (!to.known) to.value = from.value;
    };
    for (Index g = 0; g < length(groups); ++g)
      carry(earlier.groups[g].variance, groups[g].variance);
    for (Index s = 0; s < length(sources); ++s) carry(earlier.sources[s].noise, sources[s].noise);
  }

  // What resume() needs, without the matrices.
  GaussianModel variances() const {
    GaussianModel result{groups, {}, targets};
    for (const Source& source : sources) result.sources.push_back({{}, {}, 0, source.noise});
    return result;
  }

  void serialize(Archive& archive) { archive(groups, sources); }
};

// Priors for the groups of a basis. The first is expected to matter, and later ones less.
inline void add_groups(const std::vector<Index>& sizes, std::vector<PriorGroup>& groups) {
  for (std::size_t g = 0; g < sizes.size(); ++g) {
    groups.push_back({sizes[g], g == 0 ? Variance{1, 1, 1} : Variance{1, 0.02, 0.5}});
  }
}

}  // namespace ivbandit::detail
