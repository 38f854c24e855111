// The value of a policy, from a log that recorded the probability of each action.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "ivbandit/inference/policy_contrast.hpp"

namespace ivbandit::detail {

// n rows with K arms each. For an interval the arms are its cells, and a propensity is a density
// times its cell's width. A reward r earns  value r - cost.
struct LoggedRows {
  Span<Index> arms;           // (n), with K for an action that is none of them.
  Span<double> earned;        // (n)
  Span<double> propensities;  // (n)
  Span<double> weights;       // (n): how many rounds each row stands for. Empty for ones.
  Span<Index> clusters;       // (n), or empty.
  MatrixView target;          // (n, K) probabilities.
  MatrixView baseline;        // Likewise, or empty to compare with what was logged.
  MatrixView chances;         // The log's own, or empty. A row that lacks them starts with NaN.
  MatrixView predicted;       // (n, K) rewards, from a fit that has not seen these rows.
  MatrixView values, costs;   // (n, K), or empty for ones and for zeros.
};

struct OffPolicyValue {
  Estimate ips;    // mean(w r),  with  w = target probability / logged probability
  Estimate snips;  // mean(w r) / mean(w)
  BoundedEstimate doubly_robust, baseline, lift;
  Estimate mean_weight;  // 1, if the log covers the target and its probabilities are right.
  double effective_sample_size = 0;  // Kish's:  sum(w)^2 / sum(w^2).
  double largest_weight = 0;
  Index rows = 0;

  // Whether a few rows carry much of the weight.
  bool weights_are_concentrated() const {
    // It is a warning sign if the rows count as less than this share of themselves, or if one row
    // has more than this share of the weight.
    constexpr double kShare = 0.1;
    // A mean of skewed terms needs about this many to be near normal. A log that is shorter than
    // twice this is only asked to count as half of its rows.
    constexpr double kEnoughRows = 100;
    const auto n = static_cast<double>(rows);
    return effective_sample_size < std::max(kShare * n, std::min(n / 2, kEnoughRows)) ||
           (n > kEnoughRows && largest_weight > kShare * n);
  }

  // Whether the mean weight is further from 1 than chance explains. The limit is the full width of
  // its interval, nearly four standard errors, which a sound log exceeds about once in 10,000.
  bool mean_weight_is_off() const {
    return std::abs(mean_weight.estimate - 1) >
           std::max(mean_weight.high - mean_weight.low, kLoggedRounding);
  }
};

class OffPolicy {
 public:
  // The least and the greatest of the log's rewards, between which every arm's mean is taken to
  // lie.
  OffPolicy(double least, double greatest, bool has_baseline)
      : alike_(least == greatest),
        least_(alike_ ? range_around(least).first : least),
        greatest_(alike_ ? range_around(least).second : greatest),
        has_baseline_(has_baseline),
        baseline_(has_baseline ? 0 : 1),
        lift_(has_baseline ? 0 : -1) {
    require(least <= greatest && std::max(-least, greatest) <= kLargestFactor,
            "rewards must be finite, and at most ", kLargestFactor, " in size");
  }

  double least() const { return least_; }
  double greatest() const { return greatest_; }

  void add(const LoggedRows& rows) {
    check(rows);
    const Index K = rows.target.cols();
    std::vector<double> predicted(K), difference(K);
    std::vector<Reach> room(K);
    for (Index i = 0; i < rows.arms.size(); ++i) {
      for (Index a = 0; a < K; ++a) {
        const double value = rows.values.empty() ? 1 : rows.values(i, a);
        const double reward = std::clamp(rows.predicted(i, a), least_, greatest_);
        predicted[a] = value * reward - (rows.costs.empty() ? 0 : rows.costs(i, a));
        room[a] = {};
        room[a].include(value * (least_ - reward));
        room[a].include(value * (greatest_ - reward));
        difference[a] = rows.target(i, a) - (has_baseline_ ? rows.baseline(i, a) : 0);
      }
      const bool has_chances = !rows.chances.empty() && !std::isnan(rows.chances(i, 0));
      const LoggedRow row{rows.arms[i],
                          rows.earned[i],
                          rows.propensities[i],
                          rows.weights.empty() ? 1 : rows.weights[i],
                          rows.clusters.empty() ? kNoCluster : rows.clusters[i],
                          has_chances ? rows.chances.row(i) : Span<double>(),
                          predicted,
                          room};
      target_.add(row, rows.target.row(i));
      baseline_.add(row, has_baseline_ ? rows.baseline.row(i) : Span<double>());
      lift_.add(row, difference);
      add_weighted(row, row.arm < K ? rows.target(i, row.arm) / row.propensity : 0);
    }
  }

  OffPolicyValue value(bool anytime) const {
    require(rows_ >= 2, "an evaluation needs at least two complete rows");
    require(largest_weight_ > 0,
            "the policy never takes an action that the log took, so the log says nothing of it");
    const BoundedEstimate robust = target_.estimate(residuals_, anytime);
    // The weights alone know nothing of untried arms, so there the bounds must speak for them.
    const auto bounded = [&](const RunningMean& mean, double least, double greatest) {
      Reach reach;
      reach.include(least - mean.mean());
      reach.include(greatest - mean.mean());
      const Estimate own = mean.interval(reach, anytime);
      if (robust.untried <= kLoggedRounding) return own;
      return Estimate{own.estimate, std::min(own.low, robust.low), std::max(own.high, robust.high)};
    };
    return {bounded(ips_, std::min(least_earned_ * least_weight_, least_earned_ * largest_weight_),
                    std::max(most_earned_ * least_weight_, most_earned_ * largest_weight_)),
            bounded(snips_, least_earned_, most_earned_),
            robust,
            baseline_.estimate(residuals_, anytime),
            lift_.estimate(residuals_, anytime),
            weights_.interval({}, false),
            snips_.effective_size(),
            largest_weight_,
            rows_};
  }

 private:
  // A weight and a reward of up to this size each have a product whose square can be summed.
  static constexpr double kLargestFactor = 1e50;
  static constexpr double kLeastPropensity = 1e-50;
  // A probability that was computed as a remainder may pass 1 by rounding.
  static constexpr double kProbabilityRounding = 1e-9;

  void check(const LoggedRows& rows) const {
    const Index n = rows.arms.size();
    const Index K = rows.target.cols();
    const auto fits = [&](MatrixView part) { return part.rows() == n && part.cols() == K; };
    const auto may_fit = [&](MatrixView part) { return part.empty() || fits(part); };
    require(rows.earned.size() == n && rows.propensities.size() == n &&
                (rows.weights.empty() || rows.weights.size() == n) &&
                (rows.clusters.empty() || rows.clusters.size() == n) && fits(rows.target) &&
                fits(rows.predicted) && (!has_baseline_ || fits(rows.baseline)) &&
                may_fit(rows.chances) && may_fit(rows.values) && may_fit(rows.costs),
            "the parts of the log differ in size");
    require_finite(rows.target, "the target's probabilities", 1 + kProbabilityRounding);
    require_finite(rows.baseline, "the baseline's probabilities", 1 + kProbabilityRounding);
    require_finite(rows.earned, "rewards", kLargestFactor);
    require_finite(rows.predicted, "the model's rewards", kLargestFactor);
    require_finite(rows.values, "the values", kLargestFactor);
    require_finite(rows.costs, "the costs", kLargestFactor);
    for (const Index arm : rows.arms) require_between<Index>(arm, 0, K, "an arm");
    for (const double propensity : rows.propensities)
      require_between(propensity, kLeastPropensity, kLargestFactor, "a logged probability");
    for (const double weight : rows.weights) require_positive(weight, "a row's weight");
    for (const Index cluster : rows.clusters)
      require_between<Index>(cluster, 0, std::numeric_limits<int>::max(), "a cluster's number");
    for (Index i = 0; i < rows.chances.rows(); ++i) {
      if (!std::isnan(rows.chances(i, 0)))
        require_finite(rows.chances.row(i), "the logged probabilities", 1 + kProbabilityRounding);
    }
  }

  void add_weighted(const LoggedRow& row, double w) {
    ips_.add(w * row.earned, row.weight, row.cluster);
    snips_.add(row.earned, w * row.weight, row.cluster);
    weights_.add(w, row.weight, kNoCluster);
    least_weight_ = std::min(least_weight_, w);
    largest_weight_ = std::max(largest_weight_, w);
    // Rewards that are all alike show no spread, so their range stands in for it.
    const Reach unseen = alike_ && row.arm < row.room.size() ? row.room[row.arm] : Reach{};
    for (const double shift : {-unseen.down, unseen.up}) {
      residuals_.include(row.residual() + shift);
      least_earned_ = std::min(least_earned_, row.earned + shift);
      most_earned_ = std::max(most_earned_, row.earned + shift);
    }
    ++rows_;
  }

  bool alike_;
  double least_, greatest_;
  bool has_baseline_;
  PolicyContrast target_, baseline_, lift_;
  RunningMean ips_, snips_, weights_;
  Reach residuals_;
  double least_earned_ = kInfinity, most_earned_ = -kInfinity;
  double least_weight_ = kInfinity, largest_weight_ = 0;
  Index rows_ = 0;
};

}  // namespace ivbandit::detail
