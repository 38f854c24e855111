// The workspace through which the arm model is scored, one round at a time.
#pragma once

#include <vector>

#include "ivbandit/data/forecast.hpp"
#include "ivbandit/regression/arms/arm_reading.hpp"

namespace ivbandit::detail {

// It holds working memory only. Its first two methods are as Scorer's.
class ArmScorer : public Forecast {
 public:
  void write_scores(const ArmPosterior& posterior, const Rounds& all, double* scores,
                    double* errors, const Execution& execution) {
    std::fill_n(scores, all.size * all.arms, posterior.centre);
    if (errors != nullptr) std::fill_n(errors, all.size * all.arms, posterior.scale);
    for (Index i = 0; i < all.size && !posterior.empty(); ++i) {
      execution.checkpoint();
      reading_.read(posterior, {all.context(i), all.menu(i), {}, {}});
      for (Index a = 0; a < all.arms; ++a) {
        *scores++ += posterior.scale * reading_[a].score;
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
    const double of_score =
        std::sqrt(posterior.noise / posterior.family.expected_weight(posterior.centre));
    return rounds.has_prices() ? of_score * posterior.family.slope(posterior.centre) : of_score;
  }

  RewardRange range_of_worths() const final {
    const ArmPosterior& posterior = *posterior_;
    if (rounds.has_prices() || !posterior.family.is(FamilyKind::kGaussian))
      return Forecast::range_of_worths();
    return {(posterior.range.low - posterior.centre) / posterior.scale,
            (posterior.range.high - posterior.centre) / posterior.scale};
  }

  void write_worths(double* out) final {
    for (Index a = 0; a < rounds.arms; ++a) out[a] = reading_[a].score;
    to_worths(out);
  }

  void write_bounds(double width, double* out) final {
    for (Index a = 0; a < rounds.arms; ++a)
      out[a] =
          reading_[a].score + std::copysign(width * std::sqrt(variance(a)), rounds.value_of(0, a));
    to_worths(out);
  }

  Span<GapVariance> gap_variances(const double* worths) final {
    const Index leader = std::max_element(worths, worths + rounds.arms) - worths;
    const double its_slope = slope(leader);
    const double its_variance = its_slope * its_slope * variance(leader);
    gaps_.assign(rounds.arms, {});
    for (Index a = 0; a < rounds.arms; ++a) {
      if (a == leader || !rounds.is_available(0, a)) continue;
      const double own = slope(a) * slope(a) * variance(a);
      const double shared = slope(a) * its_slope * reading_.shared_covariance(a, leader);
      gaps_[a].posterior = std::max(own + its_variance - 2 * shared, 0.0);
      gaps_[a].excess = own - its_variance;
    }
    return {gaps_.data(), rounds.arms};
  }

 private:
  double variance(Index a) {
    return reading_.own_variance(a) + std::max(reading_.shared_covariance(a, a), 0.0);
  }

  double slope(Index a) const {
    if (!rounds.has_prices()) return 1;
    const ArmPosterior& posterior = *posterior_;
    return rounds.value_of(0, a) *
           posterior.family.slope(posterior.centre + posterior.scale * reading_[a].score);
  }

  // Without prices the score alone ranks the arms, as means that have saturated would tie.
  void to_worths(double* scores) const {
    const ArmPosterior& posterior = *posterior_;
    for (Index a = 0; a < rounds.arms && rounds.has_prices(); ++a)
      scores[a] =
          posterior.family.mean(posterior.centre + posterior.scale * scores[a]) / posterior.scale;
    rounds.apply_prices(0, posterior.scale, scores);
  }

  const ArmPosterior* posterior_ = nullptr;
  ArmReading reading_;
  std::vector<GapVariance> gaps_;
};

}  // namespace ivbandit::detail
