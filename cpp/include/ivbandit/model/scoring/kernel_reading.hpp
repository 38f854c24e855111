// A block of rounds in a kernel's features.
#pragma once

#include "ivbandit/model/scoring/gap_scorer.hpp"
#include "ivbandit/model/scoring/reading.hpp"
#include "ivbandit/model/scoring/split_scorer.hpp"

namespace ivbandit::detail {

class KernelReading final : public Reading {
 public:
  void read(const Posterior& posterior, Rounds& rounds, Purpose purpose) override;
  void write_scores(double* out) override;
  void write_variances(double* out) override;
  void write_gap_variances(const Gaps& gaps, GapVariance* out) override;

  // The root has as many columns as there are arms or features, whichever are fewer.
  Scratch::Block joint_root(Index round, double* own) override;

 private:
  void leave_split() {
    if (std::exchange(is_split_, false)) arms_.read(*posterior_, *rounds_);
  }

  // (n, any): the features of the noise, where they count. With values, an arm earns  value (f +
  // noise),  so the noise that the round reveals no longer cancels between arms.
  Scratch::Block nuisance() {
    return nuisance_.matrix(rounds_->size, counts_nuisance_ ? posterior_->nuisance() : 0);
  }
  void write_nuisance();

  const Posterior* posterior_ = nullptr;
  const Rounds* rounds_ = nullptr;
  bool is_split_ = false;
  bool counts_nuisance_ = false;
  KernelScores arms_;
  SplitScorer split_;
  GapScorer gaps_;
  Scratch nuisance_, points_, loadings_, joint_;
};

}  // namespace ivbandit::detail
