// What a model tells an explorer about a block of rounds. Neither knows more of the other.
#pragma once

#include <cstdint>

#include "ivbandit/data/arm_records.hpp"
#include "ivbandit/data/rounds.hpp"

namespace ivbandit::detail {

// How little is known of the gap between an arm's worth and that of the best-looking arm.
struct GapVariance {
  double posterior = 0;
  double share_of_prior =
      0;              // 1 for a gap that no reward has tested. Over a kernel's features only.
  double excess = 0;  // The arm's own variance less the other's. Over tensor features only.

  static GapVariance of(double posterior, double prior) {
    return {posterior, posterior < prior ? posterior / prior : 1};
  }
};

struct OfferedArm {
  ArmKey key = 0;
  const ArmRecord* record = nullptr;  // Null if it has none.
};

// An arm's worth is its value times its mean reward less its cost, and kUnavailable if it cannot be
// played. It is in the model's own unit. Without values, it may be on the scale of the link, and
// may leave out what all arms share. Tables are (n, K) and row-major, and views last until the next
// call.
class Forecast {
 public:
  Rounds rounds;
  Index first_id = 0;             // The id that the first round's decision has, or would have.
  double degrees_of_freedom = 0;  // How many coefficients the data determine.
  double rewards = 0;             // How many it has had.
  double remembered = 1;          // The share of those that it has not forgotten.
  bool knows_noise = false;       // Whether noise() leaves out what the context explains.
  double precision = 0;           // 1 / the mean squared error of a score.
  double certified_width = 0;     // In standard errors, if the model has a confidence set.
  // Null unless the learner keeps records. Then those of the arms on offer are here too: (K) if all
  // rounds have the same arms, and otherwise (n, K).
  const ArmRecords* all_records = nullptr;
  Span<OfferedArm> records;

  virtual ~Forecast() = default;

  const OfferedArm& offered(Index i, Index a) const {
    return records[records.size() == rounds.arms ? a : i * rounds.arms + a];
  }
  // How many times noisier than the pooled arms this one is, by its record. At least 1.
  double noise_ratio(Index i, Index a) const {
    const ArmRecord* record = all_records == nullptr ? nullptr : offered(i, a).record;
    return record == nullptr ? 1 : all_records->noise_ratio(*record);
  }

  // The deviation of a reward, as a worth at a value of 1. It needs records.
  virtual double noise() const = 0;
  // The least and the largest reward so far, where worths are mean rewards in deviations of those.
  virtual RewardRange range_of_worths() const { return {-kInfinity, kInfinity}; }
  virtual void write_worths(double* out) = 0;
  // The worths at `width` standard errors towards the better side. Those below the highest may
  // be overstated.
  virtual void write_bounds(double width, double* out) = 0;
  // For the worths that write_worths gave. The best-looking and unavailable arms get 0, and so
  // may one that is sure to be more than `reach` standard errors behind.
  virtual Span<GapVariance> gap_variances(const double* worths, double reach) = 0;
};

// Opposite pairs of draws vary less. They are meant for a seed that stays, and are kept for as long
// as it does.
enum class Pairing : std::uint8_t { kNone, kOpposite };

class JointForecast : public Forecast {
 public:
  // (K, count): joint draws of one round's worths, with their errors multiplied by `width`.
  virtual MatrixIn draws(Index round, Index count, double width, std::uint64_t seed,
                         Pairing pairing) = 0;
};

}  // namespace ivbandit::detail
