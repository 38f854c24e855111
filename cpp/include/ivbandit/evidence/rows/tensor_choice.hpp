// Which tensor features suit a record of rewards, and which arms get parts of their own.
#pragma once

#include <set>

#include "ivbandit/evidence/rows/row_record.hpp"
#include "ivbandit/model/posterior.hpp"
#include "ivbandit/model/switches.hpp"

namespace ivbandit::detail {

// The arms to give parts of their own, and how many may have one. Arms with features get none
// until they are seen to recur, as a single reward cannot tell an arm's own part from its noise.
struct OwnArms {
  std::set<ArmKey> keys;
  Index most = 0;

  explicit OwnArms(const RowRecord& record);

 private:
  void keep_items(const RowRecord& record, const std::vector<std::pair<double, ArmKey>>& by_weight);
};

// How large the features may be. They grow with the rewards, and shrink with the arms that must
// each determine and store coefficients for them.
struct Capacity {
  Index landmarks, of_a_kind, action_landmarks, pairs;

  Capacity(const RowRecord& record, Index own_parts, Index rank);
};

// Columns that fewer than this share of the rows set become levels, unless they are so few that the
// kernel can afford to read them, which lets them interact. They never are few if `more_may_come`.
RobustColumns columns_with_levels(MatrixView sample, Index fixed, double rare_share,
                                  bool more_may_come);

// Whether the sample sets more such columns than that. Spare columns, which no row sets, do not
// count.
bool shows_many_levels(MatrixView sample);

// Along which columns a posterior's scores are steep.
struct TensorRelevance {
  Relevance of_context, of_action;
};
TensorRelevance relevance_of(const Posterior& posterior, const RewardRows& sample,
                             const Catalogue& catalogue);

// scores: the sample's under the posterior, unless that is empty.
TensorFeaturesPtr choose_tensor_features(const RowRecord& record, const RewardRows& sample,
                                         const Vector& scores, const Posterior& posterior,
                                         const Switches& switches, const TensorRelevance& relevance,
                                         const Capacity& capacity, const Execution& execution);

// Whether the latest rounds or arms lie where the features were not made for them.
bool sees_novelty(const RowRecord& record, const TensorFeatures& features);
// Whether many of them have a number in a column that the features do not read,
bool sees_new_column(const RowRecord& record, const TensorFeatures& features);
// and whether this share of the latest items, and more than one, have a value that they do not.
bool brings_new_values(const RowRecord& record, const TensorFeatures& features, double share);

}  // namespace ivbandit::detail
