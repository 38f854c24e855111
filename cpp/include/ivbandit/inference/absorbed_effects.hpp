// Takes the effects of any number of factors out of some columns, without a column for each level.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/base/execution.hpp"

namespace ivbandit::detail {

// Each row's level, numbered from 0.
using Levels = Span<Index>;

inline Index count_codes(Levels levels) {
  Index count = 0;
  for (const Index level : levels) {
    require_between<Index>(level, 0, limits::kStoredFeatures, "a level's number");
    count = std::max(count, level + 1);
  }
  return count;
}

// Whether each row is kept. A row that is alone in a level fits itself, and says nothing; without
// it another may be alone.
inline std::vector<std::uint8_t> non_singleton_rows(const std::vector<Levels>& factors,
                                                    Index rows) {
  // A level that has one row left knows it by the sum of its rows' numbers.
  struct Tally {
    Index rows = 0, sum = 0;
  };
  std::vector<std::vector<Tally>> tallies;
  std::vector<Index> lone;
  for (const Levels levels : factors) {
    std::vector<Tally>& of = tallies.emplace_back(count_codes(levels));
    for (Index i = 0; i < rows; ++i)
      of[levels[i]] = {of[levels[i]].rows + 1, of[levels[i]].sum + i};
    for (const Tally& tally : of) {
      if (tally.rows == 1) lone.push_back(tally.sum);
    }
  }
  std::vector<std::uint8_t> kept(rows, 1);
  while (!lone.empty()) {
    const Index i = lone.back();
    lone.pop_back();
    if (std::exchange(kept[i], 0) == 0) continue;
    for (std::size_t f = 0; f < factors.size(); ++f) {
      Tally& tally = tallies[f][factors[f][i]];
      tally = {tally.rows - 1, tally.sum - i};
      if (tally.rows == 1) lone.push_back(tally.sum);
    }
  }
  return kept;
}

// With D the levels' dummies and W the weights, a column x becomes  x - D a,  where
// D' W D a = D' W x.  Conjugate gradients solve that, at one pass over the rows a step.
class AbsorbedEffects {
 public:
  // weights: (rows), or empty for ones. The arguments must outlive this.
  AbsorbedEffects(std::vector<Levels> factors, Span<double> weights, Index rows)
      : factors_(std::move(factors)), weights_(weights), rows_(rows) {
    require(weights.empty() || weights.size() == rows, "expected a weight for each row");
    for (const Levels levels : factors_) {
      require(levels.size() == rows, "expected a level for each row");
      starts_.push_back(starts_.back() + count_codes(levels));
    }
    totals_.setZero(starts_.back());
    for (std::size_t f = 0; f < factors_.size(); ++f) {
      for (Index i = 0; i < rows; ++i) totals_[starts_[f] + factors_[f][i]] += weight(i);
    }
  }

  // The degrees of freedom that they use beyond an intercept. As in fixest, a factor that is nested
  // in a cluster uses none.
  Index degrees_of_freedom(const std::vector<Levels>& clusters) const {
    Index total = 0;
    for (std::size_t f = 0; f < factors_.size(); ++f) {
      const Index codes = starts_[f + 1] - starts_[f];
      const auto nests = [&](Levels outer) {
        std::vector<Index> within(codes, -1);
        for (Index i = 0; i < rows_; ++i) {
          const Index seen = std::exchange(within[factors_[f][i]], outer[i]);
          if (seen >= 0 && seen != outer[i]) return false;
        }
        return true;
      };
      if (std::any_of(clusters.begin(), clusters.end(), nests)) continue;
      total += (totals_.segment(starts_[f], codes).array() > 0).count() - 1;
    }
    return total;
  }

  // table: (rows, columns), row-major. A column that the effects explain becomes exactly 0.
  void remove(double* table, Index columns, const Execution& execution = {}) const {
    if (factors_.empty()) return;
    parallel_blocks(execution, columns, kLanes, [&](Index first, Index count) {
      remove_from({table + first, columns, count},
                  execution.threads() == 1 ? execution : Execution());
    });
  }

 private:
  // So many columns share each pass, and each look at a level's memory.
  static constexpr Index kLanes = 4;
  using Lanes = Eigen::Array<double, kLanes, 1>;
  using ByLevel = Eigen::Array<double, kLanes, Eigen::Dynamic>;

  struct Columns {
    double* data;
    Index stride, count;

    Lanes operator[](Index i) const {
      Lanes row = Lanes::Zero();
      for (Index j = 0; j < count; ++j) row[j] = data[i * stride + j];
      return row;
    }
    void set(Index i, const Lanes& row) const { std::copy_n(row.data(), count, data + i * stride); }
  };

  double weight(Index i) const { return weights_.empty() ? 1 : weights_[i]; }

  Lanes gather(const ByLevel& effects, Index i) const {
    Lanes sum = Lanes::Zero();
    for (std::size_t f = 0; f < factors_.size(); ++f)
      sum += effects.col(starts_[f] + factors_[f][i]);
    return sum;
  }

  // D' W row(i).
  template <typename Row>
  ByLevel scattered(const Row& row) const {
    ByLevel sums = ByLevel::Zero(kLanes, totals_.size());
    for (Index i = 0; i < rows_; ++i) {
      const Lanes weighted = weight(i) * row(i);
      for (std::size_t f = 0; f < factors_.size(); ++f)
        sums.col(starts_[f] + factors_[f][i]) += weighted;
    }
    return sums;
  }

  void remove_from(const Columns& table, const Execution& execution) const {
    // Shares of a column's sum of squares: what a solve may leave, and what is only its error.
    constexpr double kSolved = 1e-20;
    constexpr double kExplained = 1e-15;
    Lanes mean = Lanes::Zero();
    for (Index i = 0; i < rows_; ++i) mean += table[i] - table[0];
    mean = table[0] + mean / static_cast<double>(rows_);
    Lanes before = Lanes::Zero();
    const ByLevel sums = scattered([&](Index i) {
      const Lanes row = table[i] - mean;
      before += weight(i) * row.square();
      return row;
    });
    const ByLevel effects = solve(sums, kSolved * before, execution);
    Lanes after = Lanes::Zero();
    for (Index i = 0; i < rows_; ++i) {
      const Lanes row = table[i] - mean - gather(effects, i);
      after += weight(i) * row.square();
      table.set(i, row);
    }
    const Lanes kept = (after > kExplained * before).cast<double>();
    if ((kept.head(table.count) > 0).all()) return;
    for (Index i = 0; i < rows_; ++i) table.set(i, kept * table[i]);
  }

  ByLevel solve(ByLevel residual, const Lanes& enough, const Execution& execution) const {
    constexpr int kMostSteps = 20'000;
    const Eigen::ArrayXd per_total = (totals_.array() > 0).select(totals_.array().inverse(), 0);
    const auto dot = [](const ByLevel& a, const ByLevel& b) {
      return Lanes((a * b).rowwise().sum());
    };
    ByLevel effects = ByLevel::Zero(kLanes, totals_.size());
    ByLevel direction = effects;
    Lanes last = Lanes::Ones();
    for (int step = 0; step < kMostSteps; ++step) {
      execution.checkpoint();
      const ByLevel means = residual.rowwise() * per_total.transpose();
      const Lanes left = dot(residual, means);
      const auto open = (left > enough).eval();
      if (!open.any()) return effects;
      direction = means + direction.colwise() * Lanes(open.select(left / last, 0));
      const ByLevel image = scattered([&](Index i) { return gather(direction, i); });
      const Lanes stride = open.select(left / dot(direction, image), 0);
      effects += direction.colwise() * stride;
      residual -= image.colwise() * stride;
      last = left;
    }
    fail("the absorbed effects did not converge in ", kMostSteps,
         " steps, as too few rows link their levels; absorb fewer of them");
  }

  std::vector<Levels> factors_;
  Span<double> weights_;
  Index rows_;
  std::vector<Index> starts_{0};  // Of each factor's levels among all.
  Vector totals_;                 // Each level's weight.
};

}  // namespace ivbandit::detail
