// How the mean and the variance of a reward follow from its score.
#pragma once

#include <optional>

#include "ivbandit/data/reward_summary.hpp"
#include "ivbandit/model/family.hpp"

namespace ivbandit::detail {

enum class Link : std::uint8_t { kIdentity, kLog, kLogit };

inline Link link_of(FamilyKind kind) {
  if (kind == FamilyKind::kGaussian) return Link::kIdentity;
  return kind == FamilyKind::kBernoulli ? Link::kLogit : Link::kLog;
}

// The narrowest link that rewards like these allow. Noise may push some units sold below 0.
inline Link narrowest_link(const RewardSigns& signs) {
  if (signs.are_successes()) return Link::kLogit;
  return signs.are_amounts() ? Link::kLog : Link::kIdentity;
}

// A reward has the mean  unit family.mean(centre + scale score),  and under a link the scale is 1.
//
// With a power, only the family's link counts. The variance is then  noise mean^power  in units of
// the mean at the centre, so zeros and stray negative rewards do no harm (Wedderburn's
// quasi-likelihood). What follows is for a noise of 1.
struct Response {
  Family family = Family(FamilyKind::kGaussian);
  std::optional<double> power;
  double centre = 0;
  double scale = 1;
  double unit = 1;  // The reward of a success, under the logit.

  static Response of(Link link) {
    if (link == Link::kLog) return {Family(FamilyKind::kPoisson), 1};
    return {Family(link == Link::kLogit ? FamilyKind::kBernoulli : FamilyKind::kGaussian), {}};
  }

  // The same for rewards like these.
  static Response of(Link link, const RewardSigns& signs) {
    Response response = of(link);
    if (link == Link::kLogit && signs.success > 0) response.unit = signs.success;
    return response;
  }

  Link link() const { return link_of(family.kind()); }
  bool is_linear() const { return family.is(FamilyKind::kGaussian); }
  bool learns_noise() const { return is_linear() || power; }

  // Makes the score of the mean reward 0. Half a reward each way keeps that finite under a link.
  void centre_on(const RewardSummary& rewards);

  double mean(double score) const { return unit * family.mean(centre + scale * score); }
  double score(double mean) const { return (family.score(mean / unit) - centre) / scale; }
  double slope(double score) const { return unit * scale * family.slope(centre + scale * score); }
  double variance(double score) const;

  // As the family's, for z = centre + score.
  double residual(double z, double count, double sum) const {
    if (!power) return family.residual(z, count, sum / unit);
    const double ratio = LogLink::mean(z - centre);
    return (sum / mean(0) - count * ratio) * ratio / relative_variance(ratio, *power);
  }
  double weight(double z, double count, double sum) const {
    if (!power) return family.weight(z, count, sum / unit);
    const double ratio = LogLink::mean(z - centre);
    return count * ratio * ratio / relative_variance(ratio, *power);
  }

  static double relative_variance(double ratio, double power) {
    constexpr double kLeastRatio = 0.01;  // A smaller mean must not pass for an exact reward.
    return std::pow(std::max(ratio, kLeastRatio), power);
  }
};

// Finds the power under which some residuals are likeliest.
class PowerChoice {
 public:
  explicit PowerChoice(const Response& response) : response_(response) {}

  // `count` rewards at this score, whose squared residuals add up to `squares`.
  void add(double score, double count, double squares);

  // The present one stays unless another is clearly better.
  double best() const;

  // What the noise is multiplied by on moving to that power.
  double noise_factor(double power) const {
    if (power == *response_.power) return 1;
    return squares_[static_cast<Index>(power * kStepsAUnit)] /
           squares_[static_cast<Index>(*response_.power * kStepsAUnit)];
  }

 private:
  static constexpr double kStepsAUnit = 2;  // Powers run from 0 to 2.

  double deviance(Index step) const {
    return rows_ * std::log(squares_[step]) + static_cast<double>(step) * logarithms_;
  }

  Response response_;
  double rows_ = 0;
  double logarithms_ = 0;
  std::array<double, 5> squares_{};
};

}  // namespace ivbandit::detail
