// The likelihood of rewards from an exponential family, as a function of the coefficients.
#pragma once

#include "ivbandit/base/execution.hpp"
#include "ivbandit/model/family.hpp"

namespace ivbandit::detail {

// L(theta) = sum_a loss(z_a, n_a, s_a),    z = offset + Phi theta
struct Likelihood {
  Family family;
  Matrix features;  // Phi: (rows, p)
  Vector counts;    // n
  Vector sums;      // s
  double offset = 0;

  Vector scores(const Vector& theta) const;

  double loss(const Vector& theta) const { return loss_of_scores(scores(theta)); }
  double loss_of_scores(const Vector& z) const;

  // Its quadratic form at the point whose scores are z. This is minus the gradient, Phi' r,
  Vector downhill(const Vector& z) const;

  // and this adds the lower triangle of the curvature, Phi' W Phi.
  void add_curvature(const Vector& z, MatrixOut V, const Execution& execution = {}) const;

  // The diagonal of W.
  Vector weights(const Vector& z) const;

 private:
  template <typename Term>
  Vector by_row(const Vector& z, const Term& term) const {
    Vector result(z.size());
    family.with_rules([&](auto rules) {
      for (Index a = 0; a < z.size(); ++a) result[a] = term(rules, z[a], counts[a], sums[a]);
    });
    return result / family.dispersion();
  }
};

}  // namespace ivbandit::detail
