// Streaming first and second moments of weighted rows.
#pragma once

#include "ivbandit/base/per_thread.hpp"
#include "ivbandit/kernels/carry.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/linalg/scratch.hpp"

namespace ivbandit::detail {

// The mean m and scatter  S = sum_i w_i (v_i - m)(v_i - m)'  of rows v_i: (size). Only the first
// `leading` columns of S are kept, on and below the diagonal. Centring loses no digits to a large
// offset, and pieces merge by Chan's rule, so sums fed in any pieces agree.
class Moments {
 public:
  Moments() = default;
  Moments(Index size, Index leading);

  // rows: (n + 1, size), with the data in the first n. All of it is overwritten.
  // weights: (n), or empty for ones. It is fastest when n + 1 is a multiple of 16.
  void add(MatrixOut rows, Span<double> weights = {}, const Execution& execution = {});

  // Merging moments that were discounted by -1 takes their rows out again.
  void merge(const Moments& other);

  // The moments of these entries of the rows. Needs leading == size.
  Moments picked(const Picks& entries) const;

  // The moments of map(v). Its first `leading` outputs must read leading entries only.
  Moments mapped(const AffineMap& map, Index leading, const Execution& execution = {}) const;

  // As if entries [first, first + r) of every row had been multiplied by L^-1.  L: (r, r) lower
  // triangular. They must all be among the leading entries, or none.
  void whiten(Index first, const Matrix& L, const Execution& execution);

  // Makes every row so far count `factor` times as much.
  void discount(double factor);
  void clear();

  Index size() const { return mean_.size(); }
  Index leading() const { return scatter_.cols(); }
  double weight() const { return weight_; }
  const Vector& mean() const { return mean_; }
  const Matrix& scatter() const { return scatter_; }

  // S in full. Needs leading == size.
  Matrix symmetric_scatter() const;

 private:
  friend struct Stored<Moments>;

  double weight_ = 0;
  Vector mean_;
  Matrix scatter_;
};

// Adds rows [0, n) to `moments`. fill(first, out) writes rows first, first + 1, ... into out.
template <typename Fill>
void accumulate(Moments& moments, Index n, Span<double> weights, const Fill& fill,
                const Execution& execution = {}) {
  constexpr Index kMostKeptColumns = 128;
  const auto add_stripe = [&](Moments& sum, Index first, Index count, const Execution& inner) {
    // Memory from the last call is still in the cache. It is taken, as a checkpoint may call again.
    auto& kept = per_thread<Scratch, Moments>();
    Scratch scratch = std::move(kept);
    for_blocks(count, kBlockRows - 1, [&](Index offset, Index rows) {
      auto block = scratch.matrix(rows + 1, sum.size());
      fill(first + offset, MatrixOut(block.topRows(rows)));
      sum.add(block, weights.empty() ? weights : weights.segment(first + offset, rows), inner);
    });
    if (sum.size() <= kMostKeptColumns) kept = std::move(scratch);
  };
  // Stripes of a fixed length, merged in order, make the result independent of the threads.
  constexpr Index kStripeRows = 32 * kBlockRows;
  if (n <= kStripeRows) {
    add_stripe(moments, 0, n, execution);
    return;
  }
  constexpr Index kWaveEntries = 1'048'576;
  const Index per_thread = std::clamp<Index>(kWaveEntries / (moments.scatter().size() + 1), 1, 64);
  for_blocks(n, kStripeRows * per_thread * execution.threads(), [&](Index first, Index count) {
    std::vector<Moments> sums((count + kStripeRows - 1) / kStripeRows,
                              Moments(moments.size(), moments.leading()));
    parallel_for(execution, length(sums), [&](Index i, const Execution& inner) {
      const Index offset = i * kStripeRows;
      add_stripe(sums[i], first + offset, std::min(kStripeRows, count - offset), inner);
    });
    for (const Moments& sum : sums) moments.merge(sum);
  });
}

}  // namespace ivbandit::detail
