// An explorer is a pure function from a forecast to probabilities:
//
//   void operator()(Forecast& forecast, double* out) const;      out: (n, K), row-major
#pragma once

#include <variant>

#include "ivbandit/explore/igw.hpp"
#include "ivbandit/explore/least_shortfall.hpp"
#include "ivbandit/explore/optimism.hpp"
#include "ivbandit/explore/plausibility.hpp"
#include "ivbandit/explore/safeguard.hpp"
#include "ivbandit/explore/soft_optimism.hpp"
#include "ivbandit/explore/thompson.hpp"

namespace ivbandit::detail {

// A new explorer is a file in this folder and an entry in this list.
using Explorer = std::variant<InverseGapWeighting, Optimism, Plausibility, Thompson, SoftOptimism,
                              LeastShortfall>;

}  // namespace ivbandit::detail
