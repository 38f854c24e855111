// Evidence from an exponential family: each point that was played, with the number and the sum of
// its rewards. Those are sufficient, whatever the features.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/data/row_store.hpp"
#include "ivbandit/kernels/features.hpp"
#include "ivbandit/model/likelihood.hpp"
#include "ivbandit/model/source.hpp"

namespace ivbandit::detail {

// Beyond kMostPoints, the older half are summarised by the quadratic that matches their loss at the
// current fit (Laplace), so that the cost of a refit stops growing. theta is [level, beta].
class Tallies {
 public:
  static constexpr Index kMostPoints = 4096;

  explicit Tallies(Index columns = 0) : points_(columns) {}

  Index size() const { return points_.size(); }
  MatrixView points() const { return points_.view(); }
  Span<double> counts() const { return counts_; }
  Span<double> sums() const { return sums_; }
  bool full() const { return size() >= kMostPoints; }
  // Whether no point has been summarised.
  bool complete() const { return summary_.size() == 0; }

  void add(Span<double> x, double count, double sum);

  // Any summaries must be over the same features and offset.
  void merge(const Tallies& other) {
    for (Index i = 0; i < other.size(); ++i)
      add(other.points().row(i), other.counts_[i], other.sums_[i]);
    add_to_summary(other.summary_, other.summary_slope_);
  }

  // Makes every reward so far count `factor` times as much.
  void discount(double factor);

  // Moves the summary to the features  map (the present ones).
  void carry(const Matrix& map);

  // [constant, features] of the first `count` points.
  Matrix design(const Features& features, double constant, Index count) const;

  // Of the first points, whose design this is.
  Likelihood likelihood(const Family& family, Matrix design, double offset) const {
    const Index count = design.rows();
    return {family, std::move(design), counts().segment(0, count).vector(),
            sums().segment(0, count).vector(), offset};
  }

  // Summarises the first points, whose likelihood this is, at theta.
  void summarise(const Likelihood& first, const Vector& theta);

  // What the summarised points say of this many coefficients. Landmarks that came later are as
  // good as 0 at those points, which the earlier landmarks covered.
  Source summary(Index coefficients) const;

 private:
  friend struct Stored<Tallies>;

  void add_to_summary(const Matrix& curvature, const Vector& slope);
  void keep(const std::vector<Index>& rows);

  RowStore points_;
  std::vector<double> counts_, sums_;
  // The summarised points have the loss  theta' summary theta / 2 - summary_slope . theta.
  Matrix summary_;
  Vector summary_slope_;
};

}  // namespace ivbandit::detail
