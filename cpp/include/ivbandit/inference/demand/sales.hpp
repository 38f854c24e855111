// A log of the units that were sold.
#pragma once

#include <vector>

#include "ivbandit/inference/absorbed_effects.hpp"

namespace ivbandit::detail {

// It borrows all of its n rows. What is optional stays empty.
struct Sales {
  Span<double> units;
  Span<double> stock;  // A row that sold this many is a lower bound on demand.
  Span<double> weights;
  MatrixView treatments;   // (n, T). With products, it is the price.
  MatrixView instruments;  // (n, q). Without any, the treatments are randomised.
  MatrixView controls;
  std::vector<Levels> factors;
  Levels products;
  Levels markets;        // In rising order. The products of one compete.
  Span<double> is_live;  // 1 where a policy drew the price.

  Index size() const { return units.size(); }
  double weight(Index i) const { return weights.empty() ? 1 : weights[i]; }
  bool sold_out(Index i) const { return !stock.empty() && units[i] >= stock[i]; }
  bool live(Index i) const { return !is_live.empty() && is_live[i] != 0; }

  // The first row of each market, and then n. Without markets, each row is one.
  std::vector<Index> market_starts() const {
    std::vector<Index> starts;
    for (Index i = 0; i < size(); ++i) {
      if (markets.empty() || i == 0 || markets[i] != markets[i - 1]) starts.push_back(i);
    }
    starts.push_back(size());
    return starts;
  }

  void check() const {
    const auto fits = [&](Index rows) { return rows == 0 || rows == size(); };
    bool agree = treatments.rows() == size() && fits(stock.size()) && fits(weights.size()) &&
                 fits(instruments.rows()) && fits(controls.rows()) && fits(products.size()) &&
                 fits(markets.size()) && fits(is_live.size());
    for (const Levels factor : factors) agree = agree && factor.size() == size();
    require(agree && std::is_sorted(markets.begin(), markets.end()),
            "the parts of the log do not fit together");
    for (const MatrixView part : {MatrixView(units), treatments, instruments, controls})
      require_finite(part, "the log");
    require(size() > 0 && units.vector().minCoeff() >= 0 && units.vector().maxCoeff() > 0,
            "the units sold must not be negative, and some must be positive");
    require(products.empty() || (treatments.cols() == 1 && treatments.matrix().minCoeff() > 0),
            "prices must be positive");
  }
};

// Replaces each of these values by the mean of its market's.
inline Vector market_means(const std::vector<Index>& starts, Vector values) {
  for (Index m = 0; m + 1 < length(starts); ++m) {
    auto own = values.segment(starts[m], starts[m + 1] - starts[m]);
    own.setConstant(own.mean());
  }
  return values;
}

// Clusters, of which many may share a group. Sums over such groups estimate the same variance.
struct Groups {
  std::vector<Index> of_row;
  Index count = 0;

  // Without clusters, each market is one.
  Groups(Levels clusters, const std::vector<Index>& starts, Index most)
      : of_row(clusters.begin(), clusters.end()) {
    for (Index m = 0; m + 1 < length(starts) && clusters.empty(); ++m)
      of_row.resize(starts[m + 1], m);
    require(length(of_row) == starts.back(), "expected a cluster for each row");
    std::vector<Index> places(count_codes(of_row), -1);
    for (Index& code : of_row) {
      if (places[code] < 0) places[code] = count++;
      code = places[code] % most;
    }
    count = std::min(count, most);
    require(count > 1, "errors need at least two clusters");
  }

  double small_sample_factor() const {
    return std::sqrt(static_cast<double>(count) / static_cast<double>(count - 1));
  }
};

}  // namespace ivbandit::detail
