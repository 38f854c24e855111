// The workspace through which the arm model is scored, one round at a time.
#pragma once

#include <vector>

#include "ivbandit/data/forecast.hpp"
#include "ivbandit/regression/arms/arm_reading.hpp"

namespace ivbandit::detail {

// It holds working memory only. Its first two methods are as Scorer's.
class ArmScorer : public JointForecast {
 public:
  void write_scores(const ArmPosterior& posterior, const Rounds& all, double* scores,
                    double* errors, const Execution& execution) {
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

  template <typename Explore>
  void each_forecast(const ArmPosterior& posterior, const Rounds& all, Index id,
                     const Execution& execution, const Explore& explore) {
    posterior_ = &posterior;
    degrees_of_freedom = posterior.degrees_of_freedom;
    rewards = posterior.rewards;
    for (Index i = 0; i < all.size; ++i) {
      execution.checkpoint();
      rounds = all.segment(i, 1);
      first_id = id + i;
      reading_.read(posterior, {all.context(i), all.menu(i), all.instruments_of(i), {}});
      reading_.reduce_covariance();
      explore(*this, i);
    }
  }

  double noise() const final {
    const ArmPosterior& posterior = *posterior_;
    const double deviation = std::sqrt(posterior.noise * posterior.variance(0));
    return deviation / (rounds.has_prices() ? posterior.scale : posterior.slope(0));
  }

  RewardRange range_of_worths() const final {
    const ArmPosterior& posterior = *posterior_;
    if (rounds.has_prices() || !posterior.is_linear()) return Forecast::range_of_worths();
    return {(posterior.range.low - posterior.centre) / posterior.scale,
            (posterior.range.high - posterior.centre) / posterior.scale};
  }

  void write_worths(double* out) final {
    for (Index a = 0; a < rounds.arms; ++a) out[a] = reading_[a].score;
    to_worths(out);
  }

  // Only arms that could pass the best-looking one's bound are measured.
  void write_bounds(double width, double* out) final {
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

  Span<GapVariance> gap_variances(const double* worths, double reach) final {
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

  // It may be called once for each round. Its normal numbers come in opposite pairs, and are kept
  // for as long as the seed stays.
  MatrixIn draws(Index /*round*/, Index count, double width, std::uint64_t seed) final {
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
        result.row(a) +=
            width * std::sqrt(reading_.own_variance(a)) * normals_.row(root.cols() + a);
    }
    if (!rounds.unit_cost.empty()) make_demand_fall(result);
    if (rounds.has_prices()) to_means(result);
    for (Index k = 0; k < count; ++k)
      rounds.apply_prices(0, posterior_->scale, result.col(k).data());
    return result;
  }

 private:
  // Each draw is kept from rising with the price, outwards from the price that is known best.
  void make_demand_fall(Scratch::Block& scores) {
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

  // From scores to mean rewards, over the posterior's scale.
  void to_means(MatrixOut scores) const {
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

  double variance(Index a) {
    reading_.measure(a);
    return most_variance(a);
  }
  double most_variance(Index a) {
    return reading_.own_variance(a) + std::max(reading_.shared_covariance(a, a), 0.0);
  }

  double slope(Index a) const {
    if (!rounds.has_prices()) return 1;
    const ArmPosterior& posterior = *posterior_;
    return rounds.value_of(0, a) * posterior.slope(reading_[a].score) / posterior.scale;
  }

  // Without prices the score alone ranks the arms, as means that have saturated would tie.
  void to_worths(double* scores) const {
    const ArmPosterior& posterior = *posterior_;
    if (rounds.has_prices()) to_means(Eigen::Map<Matrix>(scores, rounds.arms, 1));
    rounds.apply_prices(0, posterior.scale, scores);
  }

  const ArmPosterior* posterior_ = nullptr;
  ArmReading reading_;
  std::vector<GapVariance> gaps_;
  std::vector<Index> by_price_;
  Matrix normals_;
  std::uint64_t seed_ = 0;
  Scratch draws_;
};

}  // namespace ivbandit::detail
