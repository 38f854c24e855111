// The width of GKB-UCB's published confidence set, kept in step with the fits and the arms.
#pragma once

#include "ivbandit/regression/confidence.hpp"
#include "ivbandit/regression/learning/likelihood_evidence.hpp"

namespace ivbandit::detail {

class Certificate {
 public:
  // The bound on the kernel is found from the arms.
  explicit Certificate(const theory::Bounds& bounds) : bounds_(bounds) { bounds_.kernel = 0; }

  void record_fit() { stale_ = true; }

  // Gives the posterior the width that belongs to the last converged fit. K is the largest
  // sqrt(k(x, x)) so far, and `offered` holds k(x, x) for the arms of this round.
  void certify(Posterior& posterior, const Tallies& tallies, const Vector& offered) {
    constexpr double kSlack = 1 + 1e-9;  // So that rounding does not pass for a larger arm.
    const double bound = std::sqrt(offered.maxCoeff() + posterior.constant * posterior.constant);
    if (!stale_ && bound <= bounds_.kernel) return;
    const Matrix F = tallies.design(*posterior.features, posterior.constant, tallies.size());
    stale_ = false;
    bounds_.kernel = std::max({bounds_.kernel, bound * kSlack, 1 / kLargestValue});
    if (F.rows() > 0) bounds_.kernel = std::max(bounds_.kernel, F.rowwise().norm().maxCoeff());

    const double weight =
        theory::largest_weight(posterior.family, posterior.offset, bounds_) / bounds_.ridge;
    Matrix V = Matrix::Identity(F.cols(), F.cols());
    add_lower_products((weight * tallies.counts().vector()).cwiseSqrt().asDiagonal() * F, V);
    const Vector fit = product(F, posterior.mean);
    posterior.certified_width = theory::certified_width(
        posterior.family, log_determinant(definite_root(V)), total(tallies.counts()),
        fit.size() > 0 ? fit.lpNorm<Eigen::Infinity>() : 0, bounds_);
  }

 private:
  friend struct Stored<Certificate>;

  theory::Bounds bounds_;
  bool stale_ = true;
};

}  // namespace ivbandit::detail
