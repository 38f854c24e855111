// Optimism: all probability on the highest upper confidence bound.
#pragma once

#include <algorithm>
#include <optional>

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

struct Optimism {
  std::optional<double> width;  // In standard errors. Empty: that of the model's confidence set.

  void operator()(Forecast& forecast, double* out) const {
    // Arms that tie to rounding share the choice, so that none is favoured for its place.
    constexpr double kRounding = 1e-13;
    const Index K = forecast.rounds.arms;
    forecast.write_bounds(width.value_or(forecast.certified_width), out);
    for (Index i = 0; i < forecast.rounds.size; ++i, out += K) {
      const double highest = Eigen::Map<const Vector>(out, K).maxCoeff();
      const double tied =
          std::isfinite(highest) ? highest - kRounding * std::abs(highest) : highest;
      const auto leads = [&](double bound) { return !(bound < tied); };
      const double share = 1 / static_cast<double>(std::count_if(out, out + K, leads));
      for (Index a = 0; a < K; ++a) out[a] = leads(out[a]) ? share : 0;
    }
  }
};

}  // namespace ivbandit::detail
