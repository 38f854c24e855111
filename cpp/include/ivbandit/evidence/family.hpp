// Exponential families:  density proportional to exp((y z - m(z)) / g),  for a score z.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/archive.hpp"
#include "ivbandit/base/checks.hpp"

namespace ivbandit {

enum class FamilyKind : std::uint8_t { kBernoulli, kGaussian, kPoisson, kGamma };

// Gamma uses the mean e^z, not the canonical -1/z, so that every score is allowed.
class Family {
 public:
  // The dispersion g is the variance for Gaussian, and 1 / shape for Gamma.
  explicit Family(FamilyKind kind = FamilyKind::kBernoulli, double dispersion = 1)
      : kind_(kind), dispersion_(dispersion) {
    detail::require_between(dispersion, 1e-100, 1e100, "dispersion");
  }

  FamilyKind kind() const { return kind_; }
  double dispersion() const { return dispersion_; }
  bool is(FamilyKind kind) const { return kind_ == kind; }

  // mu(z)
  double mean(double z) const {
    if (is(FamilyKind::kGaussian)) return z;
    if (!is(FamilyKind::kBernoulli)) return safe_exp(z);
    const double small = std::exp(-std::abs(z));
    return (z >= 0 ? 1 : small) / (1 + small);
  }

  // mu'(z)
  double slope(double z) const {
    if (is(FamilyKind::kGaussian)) return 1;
    if (!is(FamilyKind::kBernoulli)) return safe_exp(z);
    const double small = std::exp(-std::abs(z));
    return small / ((1 + small) * (1 + small));
  }

  // The z of a given mean, kept finite at the edge of the support.
  double score(double mean) const {
    if (is(FamilyKind::kGaussian)) return mean;
    if (!is(FamilyKind::kBernoulli)) return std::log(std::max(mean, 1e-300));
    const double inside = std::clamp(mean, 1e-12, 1 - 1e-12);
    return std::log(inside / (1 - inside));
  }

  // The negative log-likelihood, up to a constant, of `count` rewards that add up to `sum`,
  double loss(double z, double count, double sum) const {
    switch (kind_) {
      case FamilyKind::kBernoulli:
        return (count * (std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z)))) - sum * z) /
               dispersion_;
      case FamilyKind::kGaussian:
        return (count * z / 2 - sum) * z / dispersion_;
      case FamilyKind::kPoisson:
        return (count * std::exp(z) - sum * z) / dispersion_;
      default:
        return (sum * std::exp(-z) + count * z) / dispersion_;
    }
  }

  // minus its derivative in z,
  double residual(double z, double count, double sum) const {
    return (is(FamilyKind::kGamma) ? sum * safe_exp(-z) - count : sum - count * mean(z)) /
           dispersion_;
  }

  // and its second derivative.
  double weight(double z, double count, double sum) const {
    return (is(FamilyKind::kGamma) ? sum * safe_exp(-z) : count * slope(z)) / dispersion_;
  }

  // The weight that one reward is expected to have.
  double expected_weight(double z) const { return weight(z, 1, mean(z)); }

  void require_support(double y) const {
    switch (kind_) {
      case FamilyKind::kBernoulli:
        return detail::require(y == 0 || y == 1, "a Bernoulli reward must be 0 or 1, got ", y);
      case FamilyKind::kPoisson:
        return detail::require(y >= 0 && y <= 1e15 && y == std::floor(y),
                               "a Poisson reward must be a whole number from 0 to 1e15, got ", y);
      case FamilyKind::kGamma:
        return detail::require(y >= 1e-100, "a Gamma reward must be positive, got ", y);
      default:
        return;
    }
  }

  void serialize(detail::Archive& archive) {
    archive.choice(kind_, FamilyKind::kGamma);
    archive(dispersion_);
    archive.check(dispersion_ > 0);
  }

 private:
  static double safe_exp(double z) { return std::exp(std::clamp(z, -300.0, 300.0)); }

  FamilyKind kind_;
  double dispersion_;
};

}  // namespace ivbandit
