// The features, scores and variances of every arm in a block of rounds.
#pragma once

#include "ivbandit/data/row_store.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// It holds working memory only. Rows run through the arms of each round in turn, and scores are in
// the posterior's unit, without its offset.
//
// Many bandits offer the same arms again and again. Then their features are kept, and their scores
// follow a rank-one update in O(K p) where fresh ones would take O(K p^2).
class KernelScores {
 public:
  // The posterior must not be empty, and must outlive the use of what is read.
  void read(const Posterior& posterior, const Rounds& rounds) {
    posterior_ = &posterior;
    if (features_ != posterior.features || !repeats(rounds)) write_design(rounds);
    if (!follow(posterior.revision)) write_scores();
  }

  // [constant, features]: (n K, 1 + D).
  Scratch::Block design() { return design_.matrix(rows_, 1 + features_->size()); }
  Eigen::Map<Vector> scores() { return scores_.vector(rows_); }

  // Of the scores, in units of the posterior's error scale.
  Eigen::Map<Vector> variances();

  // What the features leave out of the kernel, and by how much that exceeds what they explain.
  Eigen::Map<Vector> residuals() { return residuals_.vector(rows_); }
  Eigen::Map<Vector> novelties() { return novelties_.vector(rows_); }

 private:
  bool repeats(const Rounds& rounds) const;
  void write_design(const Rounds& rounds);
  void write_scores();

  // Brings the scores up to date, if they are at most one update behind.
  bool follow(const Revision& revision);

  const Posterior* posterior_ = nullptr;
  Index rows_ = 0;
  Scratch inputs_, design_, residuals_, novelties_, scores_, variances_, covariances_;

  // What the design and the scores are of.
  FeaturesPtr features_;
  bool single_ = false;
  Tape shown_;  // The context and the actions of a single round. Numbered arms have none.
  std::shared_ptr<const char> lineage_;
  Index updates_ = 0;
  double growth_ = 1;
  bool has_scores_ = false;
  bool has_variances_ = false;
};

}  // namespace ivbandit::detail
