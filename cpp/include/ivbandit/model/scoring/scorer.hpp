// The workspace through which a posterior is scored: predictions for users, forecasts for
// explorers.
#pragma once

#include <vector>

#include "ivbandit/model/scoring/kernel_reading.hpp"
#include "ivbandit/model/scoring/set_scorer.hpp"
#include "ivbandit/model/scoring/tensor_reading.hpp"

namespace ivbandit::detail {

// It holds working memory only. One thread at a time may use it, for any posteriors.
class Scorer : public JointForecast {
 public:
  // The scores on the scale of the link, and their standard errors unless `errors` is null.
  // Both are (n, K), row-major.
  void write_scores(const Posterior& posterior, const Rounds& all, double* scores, double* errors,
                    const Execution& execution);

  // Calls explore(this forecast, the first round of the block) for each block of the rounds. The
  // posterior must not be empty.
  template <typename Explore>
  void each_forecast(const Posterior& posterior, const Rounds& all, Index id,
                     const Execution& execution, const Explore& explore) {
    degrees_of_freedom = posterior.degrees_of_freedom;
    // Where items come and go, exploring pays only for as long as they stay.
    rewards = std::min(posterior.rewards,
                       static_cast<double>(all.arms) * posterior.keyed.rewards_an_item);
    remembered = posterior.remembered;
    knows_noise = posterior.tensor != nullptr;
    precision = posterior.precision;
    certified_width = posterior.certified_width;
    for (Index first = 0; first < all.size; first += rounds.size) {
      execution.checkpoint();
      read(posterior, all, first, Purpose::kChoice);
      first_id = id + first;
      explore(*this, first);
    }
  }

  double noise() const final;
  RewardRange range_of_worths() const final;
  void write_worths(double* out) final;

  // Only arms that could pass the best-looking one's bound are measured.
  void write_bounds(double width, double* out) final;

  Span<GapVariance> gap_variances(const double* worths, double reach) final;

  MatrixIn draws(Index round, Index count, double width, std::uint64_t seed, Pairing pairing) final;

 private:
  // Reads some rounds from `first` on, which become this forecast's.
  void read(const Posterior& posterior, const Rounds& all, Index first, Purpose purpose);

  Eigen::Map<Vector> table(double* data) const { return {data, rounds.size * rounds.arms}; }
  Eigen::Map<Vector> scores();

  // From a table of scores to worths, in place. Without prices the score alone ranks the arms, as
  // means that have saturated would tie.
  void to_worths(double* scores);

  // From scores to mean rewards, over the posterior's scale.
  void to_means(Scratch::Block scores) const;

  // The slope of each worth in its score: (n K), or empty for ones.
  Span<double> slopes();

  // A row for each column of the root, and unless `own` is empty, for each arm that has such a
  // deviation.
  void draw_normals(Index shared, Span<double> own, Index count, std::uint64_t seed,
                    Pairing pairing);

  // Each draw is kept from rising with the price, outwards from the price that is known best.
  void make_demand_fall(Scratch::Block& drawn);

  const Posterior* posterior_ = nullptr;
  Reading* reading_ = nullptr;
  KernelReading kernel_;
  TensorReading tensor_;
  SetScorer set_;
  bool has_scores_ = false;
  std::vector<Index> leaders_, by_price_;
  std::vector<GapVariance> gap_variances_;
  Matrix normals_;
  std::optional<std::uint64_t> paired_seed_;  // That of the normal numbers, if they are in pairs.
  Scratch scores_, means_, slopes_, variances_, draws_;
};

}  // namespace ivbandit::detail
