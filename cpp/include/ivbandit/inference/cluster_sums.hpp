// The scores of each cluster, and the fits that leave each one out (MacKinnon, Nielsen and Webb).
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/base/random.hpp"
#include "ivbandit/inference/absorbed_effects.hpp"
#include "ivbandit/inference/score_sums.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

class ClusterUnits {
 public:
  // The clusters are numbered below `codes`. Fits without each are exact where they are affordable
  // and `leaves_out` asks for them, and otherwise to first order.
  ClusterUnits(const TwoStage& fit, Index codes, bool leaves_out = true)
      : size_(fit.leveraged_controls() + fit.m + fit.p + 1) {
    constexpr Index kMostLeftOut = 2000;  // Among more, few could have much leverage.
    constexpr double kAffordable = 4e9;   // Multiplications.
    const ScoreLayout at{fit.m, fit.p};
    require(codes <= limits::kStoredFeatures / at.size(), "the scores of ", codes,
            " clusters would take more than the limit of ", limits::kStoredFeatures, " numbers");
    sums_.setZero(at.size(), codes);
    if (leaves_out && codes <= kMostLeftOut &&
        static_cast<double>(codes) * std::pow(size_, 3) <= kAffordable)
      grams_.setZero(size_ * size_, codes);
    seen_.resize(codes);
  }

  void add(const TwoStage::Block& block, const Matrix& scores, Levels clusters) {
    const Matrix by_row = scores.transpose();
    for (Index i = 0; i < clusters.size(); ++i) {
      require_between<Index>(clusters[i], 0, sums_.cols() - 1, "a cluster's number");
      seen_[clusters[i]] = 1;
      sums_.col(clusters[i]) += by_row.col(i);
    }
    if (grams_.size() == 0) return;
    const Matrix rows = side_by_side(side_by_side(block.w, block.q), block.V).transpose();
    for (Index i = 0; i < clusters.size(); ++i) {
      add_outer(rows.col(i), rows.col(i),
                Eigen::Map<Matrix>(&grams_(0, clusters[i]), size_, size_));
    }
  }

  void merge(const ClusterUnits& other) {
    sums_ += other.sums_;
    grams_ += other.grams_;
    for (std::size_t g = 0; g < seen_.size(); ++g) seen_[g] = std::max(seen_[g], other.seen_[g]);
  }

  // Also each cluster's influence on the estimates: (codes, p).
  std::pair<UnitSums, Matrix> finish(const TwoStage& fit, const Execution& execution) const {
    UnitSums sums(fit);
    Matrix influence(sums_.cols(), fit.p);
    for_blocks(sums_.cols(), kBlockRows, [&](Index first, Index count) {
      execution.checkpoint();
      influence.middleRows(first, count) =
          sums.add(fit, Matrix(sums_.middleCols(first, count).transpose()));
    });
    sums.meat.mirror();
    sums.count = static_cast<double>(std::count(seen_.begin(), seen_.end(), 1));
    require(sums.count > 1, "clustered errors need at least two clusters");
    sums.spare = (sums.count - 1) * fit.spare / (fit.rows - 1);
    if (grams_.size() > 0) {
      leave_each_out(fit, sums, execution);
    } else {
      const double left = std::max(sums.count - 1 - static_cast<double>(fit.m), 1.0);
      sums.first_stage_noise = Meat::traces(sums.meat.first_stage, fit.m) * (sums.count / left);
    }
    sums.jackknife /= 1 - fit.even_leverage();
    sums.first_stage_noise /= 1 - fit.even_leverage();
    return {std::move(sums), std::move(influence)};
  }

 private:
  friend struct Stored<ClusterUnits>;

  void leave_each_out(const TwoStage& fit, UnitSums& sums, const Execution& execution) const {
    constexpr double kRidge = 1e-9;  // A column that lives in one cluster gets 0 without it.
    constexpr double kLost = 1e-7;   // A first stage that keeps a smaller share is rounding.
    const Index p = fit.p;
    const Index k = fit.leveraged_controls();
    const Index d = k + fit.m;
    const Vector total = grams_.rowwise().sum();
    const Vector strengths = fit.reduced.leftCols(p).colwise().squaredNorm();
    sums.jackknife.setZero();
    double between = 0;  // The degrees of freedom that the controls take from the clusters.
    for (Index g = 0; g < grams_.cols(); ++g) {
      if (seen_[g] == 0) continue;
      execution.checkpoint();
      between += grams_.col(g).head(k).squaredNorm() / grams_(0, g);
      const Matrix S = (total - grams_.col(g)).reshaped(size_, size_);
      const Matrix L = definite_root(S.topLeftCorner(d, d) + kRidge * Matrix::Identity(d, d));
      Matrix B = S.topRightCorner(d, p + 1);
      solve_lower(L, B);
      const Matrix explained = squares_of(B.bottomRows(fit.m));
      const PivotedCholesky slopes(explained.topLeftCorner(p, p), {p, kLost});
      const bool lost = !slopes.full_rank() ||
                        (explained.diagonal().head(p).array() < kLost * strengths.array()).any();
      sums.rests_on_one = sums.rests_on_one || lost;
      sums.jackknife +=
          (slopes.solve(explained.topRightCorner(p, 1)) + fit.contrasts.col(0).head(p)).cwiseAbs2();
      solve_lower_transposed(L, B);
      sums.first_stage_noise += squares_of(B.bottomLeftCorner(fit.m, p) - fit.reduced.leftCols(p));
    }
    sums.jackknife *= (sums.count - 1) / sums.count;
    sums.first_stage_noise *= (sums.count - 1) / sums.count;
    sums.spare = std::min(sums.spare, (sums.count - between) * (1 - fit.even_leverage()));
  }

  Index size_;               // Of [w, q, V].
  Matrix sums_;              // (the scores' size, codes)
  Matrix grams_;             // (size_ squared, codes), or empty.
  std::vector<Index> seen_;  // 1 for a cluster that has a row.
};

// Numbers the pairs of two clusterings in the order in which they first come.
class PairNumbers {
 public:
  Index size() const { return size_; }

  Index operator()(Index first, Index second) {
    if (2 * size_ >= length(slots_)) grow();
    const std::uint64_t key =
        (static_cast<std::uint64_t>(first) << 32U) | static_cast<std::uint64_t>(second);
    Slot& slot = find(key);
    if (slot.number < 0) slot = {key, size_++};
    return slot.number;
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    Index number = -1;
  };

  Slot& find(std::uint64_t key) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = scramble(key) & mask;
    while (slots_[place].number >= 0 && slots_[place].key != key) place = (place + 1) & mask;
    return slots_[place];
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.number >= 0) find(slot.key) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(2);  // A power of two of them.
  Index size_ = 0;
};

}  // namespace ivbandit::detail
