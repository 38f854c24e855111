// What each arm's own rewards say of it, with no model in between, in the terms of a Forecast.
#pragma once

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

class RecordForecast {
 public:
  Rounds rounds;
  Index first_id = 0;
  double certified_width = 0;  // It has no confidence set,
  double remembered = 1;       // and forgets nothing.

  void read(const ArmRecords& records, const Rounds& shown, Index id) {
    records_ = &records;
    rounds = shown;
    first_id = id;
  }

  // Each arm's mean reward, which is 0 before its first: (n, K).
  void write_means(double* out) const;

  // mean + width sqrt(log t / n),  for an arm that had n of the t rewards.
  void write_bounds(double width, double* out) const;

  // From Beta(1 + successes, 1 + failures), for rewards that are 0 or 1.
  MatrixIn draws(Index round, Index count, double width, std::uint64_t seed, Pairing pairing);

 private:
  RewardSummary rewards_of(Index round, Index arm) const;

  const ArmRecords* records_ = nullptr;
  std::vector<RewardSummary> summaries_;
  Matrix draws_;
};

}  // namespace ivbandit::detail
