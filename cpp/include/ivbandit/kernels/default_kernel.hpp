// Features for which no kernel was given: polynomials and an RBF kernel in standardised columns.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/kernels/features.hpp"
#include "ivbandit/linalg/picks.hpp"

namespace ivbandit::detail {

struct ColumnScales {
  Vector centre;
  Vector scale;  // Positive.

  // points: (n, d), n > 0.
  static ColumnScales of(const MatrixIn& points);

  // Columns that have been 0 until now, and are not among those `read`, take their scales from
  // these points. They keep the centre 0.
  void admit(const Picks& read, const MatrixIn& points);
};

// The highest degree, up to `degree`, at which a polynomial has at most `terms` terms.
struct PolynomialBudget {
  Index degree = 1;
  double terms = 0;

  Index degree_for(Index columns) const;
};

// A quadratic in up to 8 columns. With more, its terms would outnumber the early rows.
inline constexpr PolynomialBudget kSmallQuadratic{2, 45};

// The monomials of these standardised columns, in one part for each degree from 1 up. No columns
// stands for all, here and below.
std::vector<ExactFeatures> standard_monomials(const ColumnScales& scales, const Picks& columns,
                                              const PolynomialBudget& budget);

// Standardised features with one group for each part of the map.
Features grouped_by_part(FeatureMap map, const MatrixIn& points);

// If there are `earlier` ones, over fewer columns, they stay among these, so that sums can be
// carried exactly.
Features polynomial_features(const MatrixIn& points, const Picks& columns,
                             const PolynomialBudget& budget, const Features* earlier = nullptr);

// The default kernel centres and scales its inputs, but squares them first.
inline double largest_input(const std::optional<Kernel>& kernel) {
  return kernel ? kernel->largest_input() : std::sqrt(kLargestValue);
}

// In standardised columns: a linear part, a quadratic part where there are few columns, and an RBF
// part with one length scale a column. Each part has its own amplitude.
struct DefaultKernel {
  ColumnScales scales;
  Vector log_lengths;  // In standardised units.
  bool polynomial_parts = true;
  Index context_columns = 0;  // They come first, and their length scales start apart from the rest.

  Picks columns;  // Those that it reads.

  // The context and the action, each as (first column, columns).
  std::array<std::pair<Index, Index>, 2> blocks() const {
    return {{{0, context_columns}, {context_columns, log_lengths.size() - context_columns}}};
  }

  // Typical distances grow as the root of the number of columns, and so does the starting point.
  static double usual_log_length(Index columns) {
    return std::log(std::sqrt(static_cast<double>(std::max<Index>(columns, 1))));
  }

  // Takes its scales from these points, and keeps any length scales that it has learnt.
  void rescale(const MatrixIn& points, Index context = 0);
  // Reads these columns from now on, of which the new ones have been 0 until now.
  void widen(Picks wider, const MatrixIn& points);

  // The same kernel, for inputs that have only the columns that it reads.
  DefaultKernel narrowed() const;

  Vector lengthscales() const;
  Kernel rbf(double stretch = 1) const;
  Features features(const MatrixIn& candidates, Index rank, const Execution& execution = {}) const;
};

}  // namespace ivbandit::detail
