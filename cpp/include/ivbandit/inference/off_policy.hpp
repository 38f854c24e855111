// The value of a policy, from a log that recorded the probability of each action.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/inference/estimate.hpp"

namespace ivbandit::detail {

struct OffPolicyValue {
  Estimate ips;            // mean(w r),  with  w = target probability / logged probability
  Estimate snips;          // mean(w r) / mean(w)
  Estimate doubly_robust;  // mean(model's value of the target + w (r - model's r))
  Estimate mean_weight;    // 1, if the log covers the target and its probabilities are right.
  double effective_sample_size = 0;  // Kish's:  sum(w)^2 / sum(w^2).
  double largest_weight = 0;
  Index rows = 0;

  // Whether a few rows carry so much of the weight that normal intervals may be too narrow.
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
    // Equal weights have no standard error, but a logged 0.333 still moves them by this much.
    constexpr double kLoggedRounding = 1e-3;
    return std::abs(mean_weight.estimate - 1) >
           std::max(mean_weight.high - mean_weight.low, kLoggedRounding);
  }
};

class OffPolicy {
 public:
  // For n rows and K arms.  arms, rewards, propensities: (n).  target: (n, K) probabilities.
  // model: (n, K) predicted rewards, from a fit that has not seen these rows.
  // For an interval the arms are its cells, and a propensity is a density times its cell's width.
  void add(Span<Index> arms, Span<double> rewards, Span<double> propensities, MatrixView target,
           MatrixView model) {
    const Index n = arms.size();
    require(rewards.size() == n && propensities.size() == n && target.rows() == n &&
                model.rows() == n && model.cols() == target.cols(),
            "the parts of the log differ in size");
    require_finite(rewards, "rewards", kLargestFactor);
    require_finite(model, "the model's rewards", kLargestFactor);
    require_finite(target, "the target's probabilities", 1 + kProbabilityRounding);
    for (Index i = 0; i < n; ++i) {
      require_between<Index>(arms[i], 0, target.cols() - 1, "an arm");
      require_between(propensities[i], kLeastPropensity, kLargestFactor, "a logged probability");
    }
    accumulate(moments_, n, {}, [&](Index first, MatrixOut out) {
      for (Index i = first; i < first + out.rows(); ++i) {
        const double weight = target(i, arms[i]) / propensities[i];
        const double modelled = std::inner_product(target.row(i).begin(), target.row(i).end(),
                                                   model.row(i).begin(), 0.0);
        out.row(i - first) << weight, weight * rewards[i],
            modelled + weight * (rewards[i] - model(i, arms[i]));
        largest_weight_ = std::max(largest_weight_, weight);
      }
    });
  }

  OffPolicyValue value() const {
    const double n = moments_.weight();
    require(n >= 2, "an evaluation needs at least two complete rows");
    require(largest_weight_ > 0,
            "the policy never takes an action that the log took, so the log says nothing of it");
    const Vector& mean = moments_.mean();
    const Matrix V = moments_.scatter() / (n * (n - 1));  // Of the means.
    const double ratio = mean[1] / mean[0];
    const double ratio_variance =
        (V(1, 1) - 2 * ratio * V(1, 0) + ratio * ratio * V(0, 0)) / (mean[0] * mean[0]);
    return {Estimate::normal(mean[1], V(1, 1)),
            Estimate::normal(ratio, ratio_variance),
            Estimate::normal(mean[2], V(2, 2)),
            Estimate::normal(mean[0], V(0, 0)),
            n / (1 + (n - 1) * V(0, 0) / (mean[0] * mean[0])),
            largest_weight_,
            static_cast<Index>(n)};
  }

 private:
  // A weight and a reward of up to this size each have a product whose square can be summed.
  static constexpr double kLargestFactor = 1e50;
  static constexpr double kLeastPropensity = 1e-50;
  // A probability that was computed as a remainder may pass 1 by rounding.
  static constexpr double kProbabilityRounding = 1e-9;

  Moments moments_{3, 3};  // Of [w, w r, the doubly robust term].
  double largest_weight_ = 0;
};

}  // namespace ivbandit::detail
