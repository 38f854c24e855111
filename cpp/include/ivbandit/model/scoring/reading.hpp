// What the scorer asks of a kind of features. Each kind has its own quickest way to the answers.
#pragma once

#include "ivbandit/data/forecast.hpp"
#include "ivbandit/linalg/scratch.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// A prediction needs all of a score. A choice needs only what can change the order of the worths.
enum class Purpose : std::uint8_t { kPrediction, kChoice };

// The gaps between each round's best-looking arm and its others.
struct Gaps {
  const std::vector<Index>& leaders;  // (n)
  Span<double> slopes;                // Of each worth in its score, or empty for ones.
  const double* worths;
  double least_worth;  // A lower one counts as this.
  double reach;        // An arm that is sure to be more standard errors behind needs no variance.
};

// It holds working memory only. Tables are (n, K) and row-major. Scores leave out the response's
// centre, and variances the posterior's error scale.
class Reading {
 public:
  // Cuts `rounds` down to as many as are best read at once. The posterior must not be empty. Both
  // must outlive the use of what is read.
  virtual void read(const Posterior& posterior, Rounds& rounds, Purpose purpose) = 0;

  virtual void write_scores(double* out) = 0;

  // For a choice they may be overstated, if measuring is deferred, until an arm is measured.
  virtual void write_variances(double* out) = 0;
  virtual bool defers_measuring() const { return false; }
  virtual void measure(Index /*arm*/) {}

  // `out` starts as zeros.
  virtual void write_gap_variances(const Gaps& gaps, GapVariance* out) = 0;

  // One round's scores have the covariance  root root' + diag(own).  This returns the root, (K,
  // any), and writes own, (K). It may be called once for each round.
  virtual Scratch::Block joint_root(Index round, double* own) = 0;

 protected:
  ~Reading() = default;
};

}  // namespace ivbandit::detail
