// Notices from the errors of predictions that the world has changed, and how fast it drifts.
//
// Both tests are CUSUMs of supermartingales that need nothing of an error z but the mean 0 and a
// variance of at most 1. So skew, heavy tails and rare clicks raise no false alarms.
//
// An abrupt change: for a shift p of either sign and x = p z, a stake is multiplied by
//
//   (1 + x + x^2 / 2) / (1 + p^2 / 2)                                                    (Catoni)
//
// Drift: for each of some half-lives, a filter works out by what p the prediction would differ if
// the model forgot at that rate. Its score gains
//
//   x - (x^2 + 2 p^2) / 6                                                                (Delyon)
//
// which on average is the logarithm of the likelihood ratio. The best score sets the half-life. To
// raise an alarm it must lose x^2 / 2 where that is more, as the noise may grow with the probes.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/data/menu.hpp"

namespace ivbandit::detail {

// How a reward differed from its prediction.
struct Surprise {
  static constexpr Index kProbes = 8;
  using Probes = Eigen::Array<double, kProbes, 1, Eigen::DontAlign>;

  double error = 0;                // In the unit of the rewards,
  double variance = 1;             // and as the model expects it, with the prediction's own error,
  double doubt = 0;                // which makes up this share of it.
  ArmKey arm = 0;                  // The same for all arms that have no coefficients of their own.
  Probes probes = Probes::Zero();  // Standardised inputs, whose slopes might drift.
};

// What the learners must do.
struct Adaptation {
  bool has_changed = false;  // If not, only the half-life is new.
  Index since = 0;           // About so many rewards have come since the change.
  double half_life = kInfinity;
};

class ChangeWatch {
 public:
  explicit ChangeWatch(double half_life = kInfinity) : half_life_(half_life) {}

  void add(const Surprise& surprise);
  // Empty while there is nothing to do.
  std::optional<Adaptation> take() { return std::exchange(verdict_, std::nullopt); }

 private:
  friend struct Stored<ChangeWatch>;

  static constexpr Index kRates = 12;    // Half-lives from 50 by factors of 3, and no forgetting.
  static constexpr Index kStreams = 16;  // Further arms share theirs.
  using Rates = Eigen::Array<double, kRates, 1, Eigen::DontAlign>;
  static const Rates& rates();  // log(2) / half-life.

  // On shifts of the errors' mean.
  struct Stakes {
    using Each = Eigen::Array<double, 4, 1, Eigen::DontAlign>;
    Each values = Each::Ones();
    Each starts = Each::Zero();  // The clock when each was last at 1.

    // Returns when the change began, if one of them has won.
    std::optional<double> add(double z, double slack, double clock);
  };

  // One arm's errors.
  struct Stream {
    double count = 0;
    double last = 0;    // The clock at the latest.
    double excess = 1;  // The mean of error^2 / variance.
    Surprise::Probes means = Surprise::Probes::Zero(), variances = Surprise::Probes::Ones();

    Stakes stakes;
    // The weight of the rewards that the model remembers, and that each filter does.
    double weight = 0;
    Rates weights = Rates::Zero();
    // Each filter's prediction less the model's: the level of one that has nothing else, and the
    // level and slopes of one that has the probes too.
    Eigen::Array<double, kRates, 2 + Surprise::kProbes, Eigen::DontAlign> offsets =
        decltype(offsets)::Zero();
  };

  void follow_drift(Stream& stream, const Surprise& surprise, double deviation, double slack);
  void review_rate();
  static double half_life_of(Index filter);
  void declare_drift(double began, Index filter);
  void declare(double began, double half_life);

  double half_life_;
  double clock_ = 0;
  // Since the last change, the sums of q and of q error^2 / variance, for the squared length q of
  // the probes. By their ratio the model understates its own errors, as in White's sandwich.
  double reach_ = 0;
  double reached_squares_ = 0;
  std::vector<Stream> streams_;
  Stakes stakes_;  // Of all arms together.
  Eigen::Array<double, kRates, 2, Eigen::DontAlign> scores_ = decltype(scores_)::Zero();
  std::optional<Adaptation> verdict_;
};

}  // namespace ivbandit::detail
