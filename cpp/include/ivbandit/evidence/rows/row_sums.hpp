// What rows say over tensor features, as sums that outlast them.
#pragma once

#include <map>

#include "ivbandit/base/steps.hpp"
#include "ivbandit/data/catalogue.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/model/tensor_features.hpp"

namespace ivbandit::detail {

// Over the rows that set a level: sum w, and sum w (the level's effect + residual).
struct LevelSum {
  double weight = 0;
  double sum = 0;
  Index age = 0;  // How often rows have been summed since the last of them.
};

// Rows with the weights w and the targets t, which are scores less the effects of the levels. Under
// a link, those are the weights and the working responses of a Newton step.
struct PartSums {
  Matrix squares;  // sum w [features, t]' [features, t]
  double rows = 0;
  double within = 0;  // The squares of rewards around the means of their rows.
  std::map<Index, LevelSum> levels = {};

  static PartSums none(Index features) { return {zeros(features + 1, features + 1)}; }

  Index features() const { return squares.rows() - 1; }
  bool is_empty() const {
    return squares.size() == 0 || !(squares.diagonal().head(features()).sum() > 0);
  }

  void merge(const PartSums& other);
  void merge_totals(const PartSums& other);
  void discount(double factor);
  void scale_targets(double factor);
  void scale_levels(double of_weights, double of_sums);

  // Over the features  T (the old ones).
  PartSums carried(const Matrix& T, const Execution& execution) const;

  // What is left to say of a mean, if the coefficients differ from it by these prior variances over
  // the noise.
  void integrate_out(const Vector& variances);

  // The sum of the squared residuals at these coefficients.
  double residual_squares(const Vector& coefficients) const;
};

struct RowSums {
  TensorFeaturesPtr features;      // Null if there are no sums.
  std::map<ArmKey, PartSums> own;  // Over phi, for the arms that have parts of their own,
  PartSums pooled;                 // and over the pairs, for all others together.

  static RowSums none(const TensorFeaturesPtr& features) {
    return {features, {}, PartSums::none(features->pairs())};
  }

  template <typename Change>
  void each(const Change& change) {
    if (features) change(pooled);
    for (auto& [key, sums] : own) change(sums);
  }

  double rows() const {
    double total = pooled.rows;
    for (const auto& [key, sums] : own) total += sums.rows;
    return total;
  }

  // Both must be over the same features.
  void merge(const RowSums& other) {
    pooled.merge(other.pooled);
    for (const auto& [key, sums] : other.own) own[key].merge(sums);
  }

  // Takes its own part from an arm. What its rows say of theta stays.
  void pool(ArmKey key, const Catalogue& catalogue);

  // Drops the oldest sums of levels, where there are too many.
  void age_levels();
  void plan_copy(RowSums& result, Steps& steps) const;

  // The same evidence over other features. Sums are of products of features, so a linear map from
  // the old features to the new turns the old sums into the new. It is fitted at some rounds and
  // arms, row by row, that stand for the rows behind the sums.
  void plan_carry(const TensorFeaturesPtr& next, RowMatrix rounds, RowMatrix arms, RowSums& result,
                  Steps& steps) const;
};

}  // namespace ivbandit::detail
