// How far live rewards bear out a log.
//
// The log speaks of  theta + drift,  where the drift has the prior variance of theta times a
// factor. A factor of 0 trusts the log, and a large one forgets it. Each is weighted by its
// evidence.
#pragma once

#include <array>

#include "ivbandit/base/execution.hpp"

namespace ivbandit::detail {

// Every form here is over [theta, the target], and has been divided by its noise.
struct Trust {
  double share = 1;  // The probability that the log is sound, to within a small drift.
  double drift = 0;  // The median factor, which the posterior uses.

  bool collapsed() const {
    constexpr double kUnlikely = 1e-4;  // It is looked at after every refit, so it is strict.
    return share < kUnlikely;
  }

  // What the log says of theta itself.  variances: the prior's, of theta.
  Matrix tempered(const Matrix& log, const Vector& variances, const Execution& execution) const;
  static constexpr std::array<double, 6> kDrifts{0, 1e-3, 1e-2, 0.1, 1, 10};
  using Prior = std::array<double, kDrifts.size()>;
  // The first two count as sound: no model is exact, and many live rewards would show that.
  static constexpr Prior kOfLog{0.5, 0.1, 0.1, 0.1, 0.1, 0.1};

  // The drift's variance is its factor times `drifting`.
  static Trust weighed(const Matrix& log, const Matrix& live, const Vector& variances,
                       const Vector& drifting, const Prior& prior, const Execution& execution);

 private:
  static constexpr double kWidest = 1;  // A free level drifts by no more than a slope does.
};

}  // namespace ivbandit::detail
