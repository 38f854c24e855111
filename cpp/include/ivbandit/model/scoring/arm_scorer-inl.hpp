#pragma once

#include "ivbandit/model/scoring/arm_scorer.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void ArmScorer::write_scores(const ArmPosterior& posterior, const Rounds& all,
                                             double* scores, double* errors,
                                             const Execution& execution) {
  constexpr double kFewRewards = 30;  // So few may have two values by chance.
  std::fill_n(scores, all.size * all.arms, posterior.centre);
  if (errors != nullptr) std::fill_n(errors, all.size * all.arms, posterior.scale);
  // The mean of rewards that take two values lies between those.
  const bool bounded =
      posterior.two_valued && posterior.is_linear() && posterior.rewards > kFewRewards;
  for (Index i = 0; i < all.size && !posterior.empty(); ++i) {
    execution.checkpoint();
    reading_.read(posterior, {all.context(i), all.menu(i), {}, {}});
    for (Index a = 0; a < all.arms; ++a) {
      *scores += posterior.scale * reading_[a].score;
      if (bounded) *scores = std::clamp(*scores, posterior.range.low, posterior.range.high);
      ++scores;
      if (errors != nullptr) *errors++ *= std::sqrt(reading_.whole_variance(a));
    }
  }
}

IVBANDIT_INLINE RewardRange ArmScorer::range_of_worths() const {
  const ArmPosterior& posterior = *posterior_;
  if (rounds.has_prices() || !posterior.is_linear()) return Forecast::range_of_worths();
  return {(posterior.range.low - posterior.centre) / posterior.scale,
          (posterior.range.high - posterior.centre) / posterior.scale};
}

IVBANDIT_INLINE void ArmScorer::write_bounds(double width, double* out) {
  const auto write = [&] {
    for (Index a = 0; a < rounds.arms; ++a)
      out[a] = reading_[a].score +
               std::copysign(width * std::sqrt(most_variance(a)), rounds.value_of(0, a));
    to_worths(out);
  };
  write_worths(out);
  const Index leader = std::max_element(out, out + rounds.arms) - out;
  reading_.measure(leader);
  write();
  for (Index a = 0; a < rounds.arms; ++a) {
    if (out[a] >= out[leader]) reading_.measure(a);
  }
  write();
}

IVBANDIT_INLINE Span<GapVariance> ArmScorer::gap_variances(const double* worths, double reach) {
  const double least = range_of_worths().low;
  const Index leader = std::max_element(worths, worths + rounds.arms) - worths;
  const double its_slope = slope(leader);
  const double its_variance = its_slope * its_slope * variance(leader);
  gaps_.assign(rounds.arms, {});
  for (Index a = 0; a < rounds.arms; ++a) {
    if (a == leader || !rounds.is_available(0, a)) continue;
    const double behind = worths[leader] - std::max(worths[a], least);
    if (!reading_[a].measured &&
        behind > reach * std::sqrt(slope(a) * slope(a) * most_variance(a) + its_variance))
      continue;
    const double own = slope(a) * slope(a) * variance(a);
    const double shared = slope(a) * its_slope * reading_.shared_covariance(a, leader);
    gaps_[a].posterior = std::max(own + its_variance - 2 * shared, 0.0);
    gaps_[a].excess = own - its_variance;
  }
  return {gaps_.data(), rounds.arms};
}

IVBANDIT_INLINE MatrixIn ArmScorer::draws(Index /*round*/, Index count, double width,
                                          std::uint64_t seed) {
  const Index K = rounds.arms;
  const auto root = reading_.shared_root();
  const Index own = posterior_->most_own_parts > 0 ? K : 0;
  if (normals_.rows() != root.cols() + own || normals_.cols() != count || seed_ != seed) {
    Random random(seed_ = seed);
    normals_.resize(root.cols() + own, count);
    for (Index k = 0; k < count; ++k) {
      for (Index j = 0; j < normals_.rows(); ++j)
        normals_(j, k) = k % 2 == 0 ? random.normal() : -normals_(j, k - 1);
    }
  }
  auto result = draws_.matrix(K, count);
  result.setZero();
  add_product(root, normals_.topRows(root.cols()), result, width);
  for (Index a = 0; a < K; ++a) {
    result.row(a).array() += reading_[a].score;
    reading_.measure(a);
    if (own > 0)
      result.row(a) += width * std::sqrt(reading_.own_variance(a)) * normals_.row(root.cols() + a);
  }
  if (!rounds.unit_cost.empty()) make_demand_fall(result);
  if (rounds.has_prices()) to_means(result);
  for (Index k = 0; k < count; ++k) rounds.apply_prices(0, posterior_->scale, result.col(k).data());
  return result;
}

IVBANDIT_INLINE void ArmScorer::make_demand_fall(Scratch::Block& scores) {
  const Span<double> prices = rounds.actions_of(0).values();
  by_price_.resize(rounds.arms);
  std::iota(by_price_.begin(), by_price_.end(), Index{0});
  const auto cheaper = [&](Index a, Index b) { return prices[a] < prices[b]; };
  if (!std::is_sorted(by_price_.begin(), by_price_.end(), cheaper))
    std::sort(by_price_.begin(), by_price_.end(), cheaper);
  Index known = 0;
  double least = kInfinity;
  for (Index place = 0; place < rounds.arms; ++place) {
    const double unknown = variance(by_price_[place]);
    if (unknown < least) known = place;
    least = std::min(least, unknown);
  }
  for (Index k = 0; k < scores.cols(); ++k) {
    const auto at = [&](Index place) -> double& { return scores(by_price_[place], k); };
    for (Index place = known + 1; place < rounds.arms; ++place)
      at(place) = std::min(at(place), at(place - 1));
    for (Index place = known - 1; place >= 0; --place)
      at(place) = std::max(at(place), at(place + 1));
  }
}

IVBANDIT_INLINE void ArmScorer::to_means(MatrixOut scores) const {
  constexpr double kLargestScore = 40;  // A mean stays finite, and a logit has saturated.
  const ArmPosterior& posterior = *posterior_;
  auto table = scores.array();
  if (posterior.is_linear()) {
    table += posterior.centre / posterior.scale;
  } else if (posterior.link() == Link::kLog) {
    table = posterior.mean(0) * table.min(kLargestScore).exp();
  } else {
    table = posterior.unit / (1 + (-posterior.centre - table).min(kLargestScore).exp());
  }
}

IVBANDIT_INLINE void ArmScorer::to_worths(double* scores) const {
  const ArmPosterior& posterior = *posterior_;
  if (rounds.has_prices()) to_means(Eigen::Map<Matrix>(scores, rounds.arms, 1));
  rounds.apply_prices(0, posterior.scale, scores);
}

}  // namespace ivbandit::detail
