// The doubly robust value of a policy, or of the difference of two, with bounds on whatever the log
// did not try.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "ivbandit/inference/running_mean.hpp"

namespace ivbandit::detail {

// A probability that was logged to three digits, such as 0.667, moves the weights by this much.
inline constexpr double kLoggedRounding = 1e-3;

// One row of a log, with K arms. All amounts are what a round earns.
struct LoggedRow {
  Index arm;  // K for an action that is none of the arms.
  double earned;
  double propensity;
  double weight;
  Index cluster;
  Span<double> chances;    // (K): the log's probabilities, or empty if it gives only the one.
  Span<double> predicted;  // (K), by a model that has not seen this row.
  Span<Reach> room;        // (K): how far an arm's true mean can lie from its prediction.

  double residual() const { return arm < predicted.size() ? earned - predicted[arm] : 0; }
};

struct BoundedEstimate : Estimate {
  double untried = 0;  // The share of the policy's probability whose value is only bounded.
};

// The mean of  sum_a d(a) mu(a) + logged y,  where d is a policy's probabilities or the difference
// of two policies', mu(a) is an arm's true mean, and y is what the row earned. A row's term is
//
//   sum_a d(a) predicted(a) + w (y - predicted(the logged arm)) + logged y,    w = d / propensity.
//
// That is unbiased, but says nothing of the arms whose weights are so large that no row, or hardly
// any, took them. Those keep their predictions, and the interval allows them all their room, as in
// Manski's bounds and the clipped estimates of Bottou and others.
class PolicyContrast {
 public:
  explicit PolicyContrast(double logged = 0) : logged_(logged) {}

  // d: (K).
  void add(const LoggedRow& row, Span<double> d) {
    Term term{logged_ * row.earned, row.residual(), row.weight, row.cluster};
    for (Index a = 0; a < d.size(); ++a) {
      if (d[a] == 0) continue;
      term.base += d[a] * row.predicted[a];
      largest_share_ = std::max(largest_share_, std::abs(d[a]));
      const Stake stake = stake_in(d[a], row.room[a]);
      if (row.chances.empty()) {
        term.stake += stake;
      } else {
        by_octave_.col(octave_of(d[a] / row.chances[a])) += row.weight * stake;
      }
    }
    if (row.arm < d.size()) {
      term.importance = d[row.arm] / row.propensity;
      if (row.chances.empty()) term.sampled = stake_in(term.importance, row.room[row.arm]);
    }
    hold(term);
    ++rows_;
  }

  // residuals: how far the rows' rewards lie from their predictions.
  BoundedEstimate estimate(Reach residuals, bool anytime) const {
    // Ionides truncates weights at sqrt(n). Larger ones stay only if there are several.
    const int ceiling = std::max(octave_of(std::sqrt(rows_)), octave_of(held_.front().importance));
    Sums sums = sums_;
    bool truncated = false;
    for (Term term : held_) {
      if (octave_of(term.importance) > ceiling) {
        truncated = true;
        term.importance = 0;
        term.sampled.setZero();
      }
      sums.add(term);
    }
    const Reach reach = reach_of(sums, residuals);
    BoundedEstimate found{sums.middle.interval(reach, anytime)};

    // Where the log has only its own actions' probabilities, the weights fall short of their due.
    if (const double belief = belief_in_shortfall(sums, truncated); belief > 0) {
      found.low -= belief * std::max(found.low - sums.low.interval(reach, anytime).low, 0.0);
      found.high += belief * std::max(sums.high.interval(reach, anytime).high - found.high, 0.0);
      found.untried = belief * std::max(sums.shortfall.mean(), 0.0);
    }
    // Elsewhere it is known what lies beyond the weights that were seen, and the octave after them.
    const int tried = std::min(ceiling, octave_of(sums.largest()) + 1);
    const Stake beyond =
        by_octave_.rightCols(kOctaves - 1 - tried).rowwise().sum() / sums.middle.weight();
    found.untried += beyond[0];
    found.low -= beyond[1];
    found.high += beyond[2];
    return found;
  }

 private:
  using Stake = Eigen::Array3d;  // A probability, and how far it could lower and raise the value.

  static constexpr int kOctaves = 64;
  // A mean of fewer draws than this is not worth having, so up to one fewer may be truncated.
  static constexpr std::size_t kHeldRows = 5;

  struct Term {
    double base;
    double residual;
    double weight;
    Index cluster;
    double importance = 0;  // w
    // For a row without chances: the stake of all arms, and the logged arm's unbiased estimate of
    // the part of it that the log can reach.
    Stake stake = Stake::Zero();
    Stake sampled = Stake::Zero();
  };

  struct Sums {
    RunningMean middle, low, high, shortfall;
    double least = kInfinity, greatest = -kInfinity, squares = 0;  // Of w.

    double largest() const { return std::max(-least, greatest); }

    void add(const Term& term) {
      const double x = term.base + term.importance * term.residual;
      const Stake missed = term.stake - term.sampled;
      middle.add(x, term.weight, term.cluster);
      low.add(x - missed[1], term.weight, term.cluster);
      high.add(x + missed[2], term.weight, term.cluster);
      shortfall.add(missed[0], term.weight, kNoCluster);  // The log's draws are independent.
      least = std::min(least, term.importance);
      greatest = std::max(greatest, term.importance);
      squares += term.importance * term.importance;
    }
  };

  static Stake stake_in(double share, Reach room) {
    return share > 0 ? share * Stake(1, room.down, room.up) : -share * Stake(1, room.up, room.down);
  }

  // 0 for a size under 1, and j for one from 2^(j - 1) up to 2^j.
  static int octave_of(double weight) {
    return std::abs(weight) < 1 ? 0 : std::min(std::ilogb(weight), kOctaves - 2) + 1;
  }

  // The rows with the largest weights wait, least first, until it is known whether they are alone.
  void hold(const Term& term) {
    const auto lighter = [](const Term& a, const Term& b) {
      return std::abs(a.importance) < std::abs(b.importance);
    };
    if (held_.size() == kHeldRows) {
      if (!lighter(held_.front(), term)) return sums_.add(term);
      sums_.add(held_.front());
      held_.erase(held_.begin());
    }
    held_.insert(std::upper_bound(held_.begin(), held_.end(), term, lighter), term);
  }

  // A residual enters a term (w + logged) times, and no arm's |w| is less than its |d|.
  Reach reach_of(const Sums& sums, Reach residuals) const {
    const bool unseen = sums.largest() < largest_share_;
    Reach reach;
    for (const double w :
         {unseen ? -largest_share_ : sums.least, unseen ? largest_share_ : sums.greatest}) {
      reach.include((w + logged_) * residuals.up);
      reach.include(-(w + logged_) * residuals.down);
    }
    return reach;
  }

  // From 0 to 1. Sound logs fall short by chance, and should not pay for it with wider intervals.
  static double belief_in_shortfall(const Sums& sums, bool truncated) {
    constexpr double kChance = 2, kCertain = 4;  // Standard errors.
    // If so few rows make up the weights' variance, it says nothing of the weights above theirs.
    constexpr double kFewRows = 10;
    if (truncated || sums.squares < kFewRows * sums.largest() * sums.largest()) return 1;
    if (sums.shortfall.mean() <= kLoggedRounding) return 0;
    const double z = sums.shortfall.mean() / sums.shortfall.standard_error();
    return std::clamp((z - kChance) / (kCertain - kChance), 0.0, 1.0);
  }

  double logged_;
  double rows_ = 0;
  double largest_share_ = 0;
  Sums sums_;
  std::vector<Term> held_;
  // The stakes of the rows with chances, by the octave of the weight that an arm would have had.
  Eigen::Array<double, 3, kOctaves> by_octave_ = Eigen::Array<double, 3, kOctaves>::Zero();
};

}  // namespace ivbandit::detail
