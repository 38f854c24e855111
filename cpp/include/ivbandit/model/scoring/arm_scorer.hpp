// The workspace through which the arm model is scored, one round at a time.
#pragma once

#include <vector>

#include "ivbandit/data/forecast.hpp"
#include "ivbandit/model/scoring/tensor_reading.hpp"

namespace ivbandit::detail {

// It holds working memory only. Its first two methods are as Scorer's.
class ArmScorer : public JointForecast {
 public:
  void write_scores(const ArmPosterior& posterior, const Rounds& all, double* scores,
                    double* errors, const Execution& execution);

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

  RewardRange range_of_worths() const final;

  void write_worths(double* out) final {
    for (Index a = 0; a < rounds.arms; ++a) out[a] = reading_[a].score;
    to_worths(out);
  }

  // Only arms that could pass the best-looking one's bound are measured.
  void write_bounds(double width, double* out) final;
  Span<GapVariance> gap_variances(const double* worths, double reach) final;

  // It may be called once for each round. Its normal numbers come in opposite pairs, and are kept
  // for as long as the seed stays.
  MatrixIn draws(Index /*round*/, Index count, double width, std::uint64_t seed) final;

 private:
  // Each draw is kept from rising with the price, outwards from the price that is known best.
  void make_demand_fall(Scratch::Block& scores);

  // From scores to mean rewards, over the posterior's scale.
  void to_means(MatrixOut scores) const;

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
  void to_worths(double* scores) const;

  const ArmPosterior* posterior_ = nullptr;
  TensorReading reading_;
  std::vector<GapVariance> gaps_;
  std::vector<Index> by_price_;
  Matrix normals_;
  std::uint64_t seed_ = 0;
  Scratch draws_;
};

}  // namespace ivbandit::detail
