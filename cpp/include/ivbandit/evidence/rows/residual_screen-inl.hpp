#pragma once

#include "ivbandit/base/random.hpp"
#include "ivbandit/evidence/rows/residual_screen.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

class ResidualCells {
 public:
  using Codes = Eigen::Array<std::uint16_t, Eigen::Dynamic, 1>;

  static constexpr Index kBins = 24;    // Of a column's ranks. A cut merges them evenly.
  static constexpr Index kGroups = 32;  // Further arms share their cells.

  ResidualCells(const RewardRows& rows, const Vector& scores, const Catalogue& catalogue,
                const Posterior& posterior)
      : groups_(rows.size()) {
    const WorkingRows working(rows, posterior, scores);
    sums_.resize(2, rows.size());
    std::map<ArmKey, std::pair<Index, double>> arms;  // Each one's group and noise.
    for (const auto& [key, part] : posterior.keyed.own_parts)
      arms.try_emplace(key, length(arms) % kGroups,
                       std::max(posterior.noise_of(part), posterior.noise));
    group_count_ = std::clamp<Index>(length(arms), 1, kGroups);
    double within = 0;
    double rewards = 0;
    for (Index i = 0; i < rows.size(); ++i) {
      const auto found = arms.find(catalogue.arm_of(rows.version(i)));
      const auto [group, noise] =
          found != arms.end() ? found->second : std::pair(Index{0}, posterior.noise);
      groups_[i] = static_cast<std::uint16_t>(group);
      sums_.col(i) = working.weights[i] / noise * Eigen::Array2d(1, working.targets[i] - scores[i]);
      within += working.within[i] / noise;
      rewards += std::max(rows.rewards(i).count, 1.0);
    }
    // A young or a flexible fit understates its noise. That is measured reward by reward, since the
    // mean of a row that many share is mostly the very structure that is looked for.
    const double between = (sums_.row(1).square() / sums_.row(0)).sum();
    const double excess = std::max((between + within) / rewards, 1.0);
    sums_ /= excess;
    unit_ = 1 / sums_.row(0).mean();
    const auto bin = [&](const RobustColumn& column, const auto& value_in) {
      Codes& bins = bins_.emplace_back(rows.size());
      for (Index i = 0; i < rows.size(); ++i) {
        const double rank = column.rank(column.read(value_in(i)));
        bins[i] = static_cast<std::uint16_t>(std::clamp((rank + 1) / 2 * kBins, 0.0, kBins - 1.0));
      }
    };
    for (const RobustColumn& column : posterior.tensor->context.columns().dense)
      bin(column, [&](Index i) { return rows.cell(i, column.index); });

    for (const RobustColumn& column : posterior.tensor->action.columns().dense)
      bin(column, [&](Index i) {
        return posterior.tensor->action.columns().cell(catalogue[rows.version(i)], column.index);
      });
    // The score is one more column, in which a wrong link or a hinge shows at once.
    std::vector<double> sorted;
    for (const Index i : spread_rows(scores.size(), kTensorTuning.slope_rows))
      sorted.push_back(scores[i]);
    std::sort(sorted.begin(), sorted.end());
    if (posterior.tensor->pairs() > 1 && sorted.back() > sorted.front() + Variance::kLeast)
      bin(RobustColumn::of(0, sorted), [&](Index i) { return scores[i]; });
  }

  // Those of the context come first.
  Index columns() const { return length(bins_); }

  // Of cutting each of these columns into so many parts.
  double gain(Span<Index> columns, int parts) {
    places_ = groups_;
    Index cells = 1;
    for (const Index j : columns) {
      // In 16 bits, which the baseline instruction set multiplies in vectors.
      const auto factor = static_cast<std::uint16_t>(Index{256} * parts / kBins + 1);
      for (Index i = 0; i < places_.size(); ++i)
        places_[i] = static_cast<std::uint16_t>(
            places_[i] * parts + (static_cast<std::uint16_t>(bins_[j][i] * factor) / 256));
      cells *= parts;
    }
    Eigen::Array2Xd by_arm = Eigen::Array2Xd::Zero(2, group_count_ * cells);
    for (Index i = 0; i < places_.size(); ++i) by_arm.col(places_[i]) += sums_.col(i);
    Eigen::Array2Xd pooled = by_arm.leftCols(cells);
    for (Index g = 1; g < group_count_; ++g) pooled += by_arm.middleCols(g * cells, cells);
    return std::max(gain_of(by_arm), gain_of(pooled));
  }

  // Of straight lines in these columns' ranks, which no cut shows as soon.
  double gain_of_slopes(Span<Index> columns) const {
    Eigen::Array2Xd by_arm(2, columns.size() * group_count_), pooled(2, columns.size());
    for (Index k = 0; k < columns.size(); ++k) {
      auto slopes = by_arm.middleCols(k * group_count_, group_count_);
      slopes = slopes_in(columns[k]);
      pooled.col(k) = slopes.rowwise().sum();
    }
    return std::max(gain_of(by_arm), gain_of(pooled));
  }

 private:
  // The W and R of each group's slope.
  Eigen::Array2Xd slopes_in(Index column) const {
    constexpr double kPerDeviation = 3.5 / kBins;  // Of even ranks.
    Eigen::Array<double, 5, Eigen::Dynamic> moments = decltype(moments)::Zero(5, group_count_);
    for (Index i = 0; i < groups_.size(); ++i) {
      const double x = kPerDeviation * bins_[column][i];
      const double weight = sums_(0, i), residual = sums_(1, i);
      moments.col(groups_[i]) +=
          Eigen::Array<double, 5, 1>(weight, weight * x, weight * x * x, residual, residual * x);
    }
    const auto means = (moments.row(1) / moments.row(0).max(Variance::kLeast)).eval();
    Eigen::Array2Xd by_arm(2, group_count_);
    by_arm << (moments.row(2) - means * moments.row(1)).max(Variance::kLeast),
        moments.row(4) - means * moments.row(3);
    return by_arm;
  }

  // At the best of some variances, which rise for as long as that gains.
  double gain_of(const Eigen::Array2Xd& cells) const {
    double best = -kInfinity;
    for (double v = 1 / cells.row(0).maxCoeff() / 2;; v *= 4) {
      const Eigen::ArrayXd growth = 1 + v * cells.row(0);
      const double found =
          (v * cells.row(1).transpose().square() / growth - growth.log()).sum() / 2;
      if (!(found > best)) return best;
      best = found;
      if (best < 0 || v > unit_) return best;
    }
  }

  Eigen::Array2Xd sums_;  // Each row's W and R.
  Codes groups_, places_;
  Index group_count_ = 1;
  double unit_ = 1;  // The variance of a reward.
  std::vector<Codes> bins_;
};

IVBANDIT_INLINE std::optional<std::vector<Index>> structure_in_residuals(const RewardRows& rows,
                                                                         const Vector& scores,
                                                                         const Catalogue& catalogue,
                                                                         const Posterior& posterior,
                                                                         Index turn) {
  ResidualCells cells(rows, scores, catalogue, posterior);
  const Index p = cells.columns();
  Vector leads = Vector::Zero(p);  // The best that each column has had a part in.
  const double bar = kTensorTuning.lead_of_screen;
  Random random(turn);
  // Each size of set gets the same chance of a false find.
  const auto cut = [&](Index size, double sets, std::initializer_list<int> parts) {
    const double tried =
        std::min(sets, size == 1 ? sets : kTensorTuning.most_cuts / static_cast<double>(size - 1));
    Picks set = Picks().run(0, size);
    const Vector before = leads;
    for (Index k = 0; static_cast<double>(k) < tried; ++k) {
      for (Index& j : set) j = tried < sets ? static_cast<Index>(random.bits() % p) : j;
      for (const int each : parts) {
        const double lead = cells.gain(set, each) - std::log(tried);
        // A set must add to what its columns show by themselves.
        if (lead > bar + before(Span<Index>(set)).maxCoeff())
          leads(Span<Index>(set)) = leads(Span<Index>(set)).cwiseMax(lead);
      }
      Index place = 0;  // The next set, in colexicographic order.
      for (; place + 1 < size && set[place] + 1 == set[place + 1]; ++place) set[place] = place;
      ++set[place];
    }
  };
  const auto n = static_cast<double>(p);
  const std::vector<RobustColumn>& dense = posterior.tensor->context.columns().dense;
  Picks unread;  // Their slopes may be too small to show one by one.
  for (Index j = 0; j < p; ++j) {
    const double lead = cells.gain_of_slopes({&j, 1}) - std::log(n);
    if (lead > bar) leads[j] = lead;
    if (j < length(dense) && !(lead > bar) && !posterior.tensor->context.reads(dense[j].index))
      unread.push_back(j);
  }
  if (const double lead = length(unread) > 1 ? cells.gain_of_slopes(unread) : 0; lead > bar)
    leads(Span<Index>(unread)).setConstant(lead);
  cut(1, n, {2, 6, 24});
  cut(2, n * (n - 1) / 2, {2, 4});
  cut(3, n * (n - 1) * (n - 2) / 6, {2});
  if (!(leads.sum() > 0)) return {};
  std::vector<Index> found;
  for (Index j = 0; j < length(dense); ++j) {
    if (leads[j] > 0) found.push_back(dense[j].index);
  }
  return found;
}

}  // namespace ivbandit::detail
