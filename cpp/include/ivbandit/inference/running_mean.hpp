// A weighted mean of terms that arrive one by one, and its confidence interval.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "ivbandit/base/estimate.hpp"
#include "ivbandit/inference/student_t.hpp"

namespace ivbandit::detail {

inline constexpr Index kNoCluster = -1;

// How far one term could lie below and above the rest. Both are at least 0.
struct Reach {
  double down = 0;
  double up = 0;

  void include(double deviation) {
    down = std::max(down, -deviation);
    up = std::max(up, deviation);
  }
};

// Rewards that all have this value show no range. So it is taken to reach to 0, or from 0 to 1 as
// for clicks.
inline std::pair<double, double> range_around(double reward) {
  return {std::min(reward, 0.0), std::max(reward, reward == 0 ? 1.0 : 0.0)};
}

// m = sum_i k_i x_i / sum_i k_i,  for terms x_i with weights k_i. The terms are independent, or
// else all of them belong to clusters that are.
class RunningMean {
 public:
  void add(double term, double weight, Index cluster) {
    // Measured from one of the terms, the sums lose no digits to a large offset.
    if (sums_[0] == 0) origin_ = term;
    const double x = term - origin_;
    const Eigen::Array2d part = weight * Eigen::Array2d(1, x);
    sums_ += part;
    squares_ += weight * weight * Eigen::Array3d(1, x, x * x);
    heaviest_ = std::max(heaviest_, weight);
    ++count_;
    if (cluster == kNoCluster) return;
    if (cluster >= length(clusters_)) clusters_.resize(cluster + 1, Eigen::Array2d::Zero());
    clusters_[cluster] += part;
  }

  double weight() const { return sums_[0]; }
  double mean() const { return origin_ + sums_[1] / sums_[0]; }
  // Kish's  sum(k)^2 / sum(k^2).
  double effective_size() const { return sums_[0] * sums_[0] / squares_[0]; }
  double standard_error() const { return std::sqrt(std::max(spread().variance, 0.0)); }

  // A sample can lack rare large terms, and its variance then knows nothing of them. By the rule of
  // three, up to three were to be expected where none came. So on each side
  //   margin^2 = (the usual margin)^2 + (3 reach / n)^2.
  Estimate interval(Reach reach, bool anytime) const {
    constexpr double kUnseenTerms = 3;
    const auto [variance, degrees_of_freedom] = spread();
    const double z = Estimate::normal(0, 1).high;
    const double t = student_critical_value(kConfidenceLevel, degrees_of_freedom);
    const auto side = [&, variance = variance](double farthest) {
      const double unseen = kUnseenTerms * farthest * heaviest_ / sums_[0];
      const double widened = (t * t * std::max(variance, 0.0) + unseen * unseen) / (z * z);
      return anytime && widened > 0 ? Estimate::anytime(mean(), widened, count_)
                                    : Estimate::normal(mean(), widened);
    };
    return {mean(), side(reach.down).low, side(reach.up).high};
  }

 private:
  struct Spread {
    double variance;
    Index degrees_of_freedom;
  };

  Spread spread() const {
    const double m = sums_[1] / sums_[0];
    if (!clusters_.empty()) return spread_of_clusters(m);
    const double scatter = squares_[2] - 2 * m * squares_[1] + m * m * squares_[0];
    return {scatter / (sums_[0] * sums_[0]) * count_ / (count_ - 1),
            static_cast<Index>(count_) - 1};
  }

  // The jackknife, which leaves out each cluster in turn. Uneven clusters count as Kish's number.
  Spread spread_of_clusters(double m) const {
    double count = 0;
    double scatter = 0;
    double squared_weights = 0;
    for (const Eigen::Array2d& own : clusters_) {
      if (own[0] == 0) continue;
      ++count;
      scatter += std::pow((own[1] - m * own[0]) / (sums_[0] - own[0]), 2);
      squared_weights += own[0] * own[0];
    }
    if (count < 2) return {kInfinity, 1};
    const auto effective = static_cast<Index>(std::lround(sums_[0] * sums_[0] / squared_weights));
    return {scatter * (count - 1) / count, std::max<Index>(effective - 1, 1)};
  }

  double origin_ = 0;
  double count_ = 0;
  double heaviest_ = 0;
  Eigen::Array2d sums_ = Eigen::Array2d::Zero();     // Of k [1, x].
  Eigen::Array3d squares_ = Eigen::Array3d::Zero();  // Of k^2 [1, x, x^2].
  std::vector<Eigen::Array2d> clusters_;             // Each one's part of sums_.
};

}  // namespace ivbandit::detail
