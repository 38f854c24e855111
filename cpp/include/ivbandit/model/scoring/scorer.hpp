// The workspace through which a posterior is scored: predictions for users, forecasts for
// explorers.
#pragma once

#include <vector>

#include "ivbandit/model/scoring/gap_scorer.hpp"
#include "ivbandit/model/scoring/set_scorer.hpp"
#include "ivbandit/model/scoring/split_scorer.hpp"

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
    const auto forecast = [&](Index first, Index count, bool may_split) {
      execution.checkpoint();
      rounds = all.segment(first, count);
      is_split_ = may_split && split_.read(posterior, rounds);
      if (may_split && !is_split_) return false;
      read(posterior, id + first);
      explore(*this, first);
      return true;
    };
    for_blocks(all.size, kBlockRows, [&](Index top, Index size) {
      if (forecast(top, size, true)) return;
      for_blocks(size, rounds_a_block(all),
                 [&](Index first, Index count) { forecast(top + first, count, false); });
    });
  }

  double noise() const final { return std::sqrt(all_records->variance()) / posterior_->scale; }

  void write_worths(double* out) final;
  void write_bounds(double width, double* out) final;

  Span<GapVariance> gap_variances(const double* worths, double /*reach*/) final;
  MatrixIn draws(Index round, Index count, double width, std::uint64_t seed) final;

 private:
  // The features of this many rounds fit in the first-level cache.
  static Index rounds_a_block(const Rounds& all) {
    constexpr Index kArmsABlock = 96;
    return std::max<Index>(kArmsABlock / all.arms, 1);
  }

  Eigen::Map<Vector> table(double* data) const;
  void read(const Posterior& posterior, Index id);

  void leave_split() {
    if (std::exchange(is_split_, false)) arms_.read(*posterior_, rounds);
  }

  // With values, an arm earns  value (f + noise),  so the offset and the noise that the round
  // reveals no longer cancel between arms.
  void write_shared_scores();

  // (n, any): the features of the noise, where they count.
  Scratch::Block nuisance() {
    return nuisance_.matrix(rounds.size, rounds.has_prices() ? posterior_->nuisance() : 0);
  }

  // From round i's scores to its worths, in place. Without values the score alone ranks the arms,
  // as means that have saturated would tie.
  void to_worths(Index i, double* scores);

  // The slope of each worth in its score: (n K), or empty for ones.
  Span<double> slopes();

  // A root of the joint covariance of one round's scores, with as many columns as there are arms or
  // features, whichever are fewer.
  Scratch::Block root_of_arms(Index round);

  const Posterior* posterior_ = nullptr;
  bool is_split_ = false;
  KernelScores arms_;
  SplitScorer split_;
  GapScorer gaps_;
  SetScorer set_;
  std::vector<Index> leaders_;
  std::vector<GapVariance> gap_variances_;
  Scratch shared_scores_, nuisance_, points_, slopes_, loadings_, joint_, normals_, draws_;
};

}  // namespace ivbandit::detail
