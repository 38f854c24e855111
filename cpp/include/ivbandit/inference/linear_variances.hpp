// The variances of a linear fit, from one or two ways of dividing its rows into units.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/inference/score_sums.hpp"

namespace ivbandit::detail {

class LinearVariances {
 public:
  // With two ways, `both` is the meat of their intersections. The fit must outlive this.
  LinearVariances(const TwoStage& fit, bool clustered, std::vector<UnitSums> ways,
                  const std::optional<Meat>& both)
      : fit_(fit),
        clustered_(clustered),
        ways_(std::move(ways)),
        meat_(ways_[0].meat),
        units_(ways_[0].count) {
    if (!both) return;
    meat_.add(ways_[1].meat, 1);
    meat_.add(*both, -1);
    units_ = std::min(units_, ways_[1].count);
    overlap_ = sandwich(*both);
  }

  const std::vector<UnitSums>& ways() const { return ways_; }
  const Meat& meat() const { return meat_; }
  double units() const { return units_; }

  // HC1's factor, or its like for clusters, after `fitted` coefficients beyond the controls'.
  double correction(Index fitted) const {
    const double n = fit_.rows;
    return (clustered_ ? (n - 1) * units_ / (units_ - 1) : n) /
           (fit_.spare - static_cast<double>(fitted));
  }

  // HC1 or CR1. A two-way variance that is not positive gives way to the larger one-way one.
  Vector usual() const {
    Vector variances = sandwich(meat_);
    for (Index j = 0; j < fit_.p && ways_.size() > 1; ++j) {
      if (!(variances[j] > 0))
        variances[j] = std::max(sandwich(ways_[0].meat)[j], sandwich(ways_[1].meat)[j]);
    }
    return variances.cwiseMax(0) * correction(fit_.p);
  }

  // By leaving units out. Two ways never give less than either alone (MacKinnon, Nielsen and Webb).
  Vector cautious() const {
    Vector variances = usual().cwiseMax(ways_[0].jackknife);
    if (ways_.size() == 1) return variances;
    return variances.cwiseMax(ways_[1].jackknife)
        .cwiseMax(ways_[0].jackknife + ways_[1].jackknife - overlap_);
  }

  double degrees_of_freedom(Index j) const {
    return std::min(ways_.front().degrees_of_freedom(j), ways_.back().degrees_of_freedom(j));
  }

  // The expected squared length of the error in  Pi c,  by the usual meat and with caution.
  double usual_first_stage_noise(const Vector& c) const {
    return quadratic(Meat::traces(meat_.first_stage, fit_.m), c) * correction(fit_.m);
  }
  double cautious_first_stage_noise(const Vector& c) const {
    return std::max({usual_first_stage_noise(c), quadratic(ways_.front().first_stage_noise, c),
                     quadratic(ways_.back().first_stage_noise, c)});
  }

  // Jackknife IV leaves each unit out of its own first stage, which removes the bias of many
  // instruments. The estimates, and their variances (Chao, Swanson, Hausman, Newey and Woutersen).
  std::pair<Vector, Vector> jackknife_iv() const {
    const Index p = fit_.p;
    const Matrix sums = squares_of(fit_.reduced) - correction(0) * Meat::traces(meat_.null, fit_.m);
    const PivotedCholesky signal(sums.topLeftCorner(p, p));
    if (!signal.full_rank())
      return {-fit_.contrasts.col(0).head(p), Vector::Constant(p, kInfinity)};
    const Matrix inverse = signal.solve(Matrix::Identity(p, p));
    Vector c = Vector::Ones(p + 1);
    c.head(p) = -product(inverse, sums.topRightCorner(p, 1));
    Vector variances(p);
    for (Index j = 0; j < p; ++j) {
      Vector along = Vector::Zero(p + 1);
      along.head(p) = inverse.col(j);
      Vector both(p * (p + 1));
      for (Index k = 0; k < p; ++k) both.segment(k * (p + 1), p + 1) = along[k] * c;
      const Matrix pairs = Meat::contracted(meat_.null, along, c);
      variances[j] = quadratic(meat_.others, both) +
                     std::max(pairs.cwiseProduct(pairs.transpose()).sum(), 0.0);
    }
    return {-c.head(p), (variances * correction(p)).cwiseMax(cautious())};
  }

 private:
  Vector sandwich(const Meat& meat) const {
    const Matrix middle = Meat::contracted(meat.null, fit_.contrasts.col(0), fit_.contrasts.col(0));
    return product(fit_.iv_weights, middle).cwiseProduct(fit_.iv_weights).rowwise().sum();
  }

  const TwoStage& fit_;
  bool clustered_;
  std::vector<UnitSums> ways_;
  Meat meat_;
  double units_;
  Vector overlap_;
};

}  // namespace ivbandit::detail
