// What a model tells an explorer about a block of rounds. Neither knows more of the other.
#pragma once

#include <cstdint>

#include "ivbandit/data/rounds.hpp"

namespace ivbandit::detail {

// How little is known of the gap between an arm's worth and that of the best-looking arm.
struct GapVariance {
  double posterior = 0;
  double share_of_prior = 0;  // 1 for a gap that no reward has tested.

  static GapVariance of(double posterior, double prior) {
    return {posterior, posterior < prior ? posterior / prior : 1};
  }
};

// An arm's worth is its value times its mean reward, and kUnavailable if it cannot be played. It
// is in the model's own unit. Without values, it may be on the scale of the link, and may leave out
// what all arms share. Tables are (n, K) and row-major, and views last until the next call.
class Forecast {
 public:
  Rounds rounds;
  Index first_id = 0;             // The id that the first round's decision has, or would have.
  double degrees_of_freedom = 0;  // How many coefficients the data determine.
  double precision = 0;           // 1 / the mean squared error of a score.
  double certified_width = 0;     // In standard errors, if the model has a confidence set.

  virtual ~Forecast() = default;

  virtual void write_worths(double* out) = 0;
  // The worths at `width` standard errors towards the better side.
  virtual void write_bounds(double width, double* out) = 0;
  // For the worths that write_worths gave. The best-looking and unavailable arms get 0.
  virtual Span<GapVariance> gap_variances(const double* worths) = 0;
  // (K, count): joint draws of one round's worths, with their errors multiplied by `width`.
  virtual MatrixIn draws(Index round, Index count, double width, std::uint64_t seed) = 0;
};

}  // namespace ivbandit::detail
