// Inverse gap weighting: from scores to probabilities to an arm.
#pragma once

#include <vector>

#include "ivbandit/base/random.hpp"
#include "ivbandit/data/forecast.hpp"

namespace ivbandit {
namespace detail {

// Every available arm gets some probability, as importance weights need.
struct InverseGapWeighting {
  // Whether gaps are measured against the values' mean size, so that their unit does not matter.
  bool relative_to_values = true;

  void operator()(Forecast& forecast, double* out) const;
};

// Spends exactly one number of the generator, and never returns an arm of probability 0.
Index draw_arm(Span<double> probabilities, Random& random);

}  // namespace detail

struct Draws {
  std::vector<Index> arms;  // (n)
  RowMatrix probabilities;  // (n, K)
};

class IGWSampler {
 public:
  explicit IGWSampler(std::uint64_t seed = 0) : random_(seed) {}

  // One arm for each row of scores: (n, K). A batch equals its rows taken one at a time.
  Draws sample(MatrixView scores, double gamma);

 private:
  detail::Random random_;
};

}  // namespace ivbandit
