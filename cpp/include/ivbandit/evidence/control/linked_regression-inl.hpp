#pragma once

#include "ivbandit/evidence/control/control_tuning.hpp"
#include "ivbandit/evidence/control/linked_regression.hpp"
#include "ivbandit/kernels/carry.hpp"
#include "ivbandit/model/priors.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE ColumnRoles::ColumnRoles(const Sample& sample) {
  std::vector<bool> repeats(sample.Z.cols());
  for (Index j = 0; j < sample.X.cols(); ++j) {
    bool found = false;
    for (Index k = 0; k < sample.Z.cols(); ++k) {
      Index i = 0;
      while (i < sample.size() && sample.X(i, j) == sample.Z(i, k)) ++i;
      if (i == sample.size()) found = repeats[k] = true;
    }
    (found ? controls : treatments).push_back(j);
  }
  for (Index k = 0; k < sample.Z.cols(); ++k) {
    if (!repeats[k]) instruments.push_back(k);
  }
}

IVBANDIT_INLINE FirstStageRows ColumnRoles::first_stage(const Sample& sample) const {
  const auto columns = [](MatrixView table, const std::vector<Index>& picks) {
    return RowMatrix(table.matrix()(Eigen::indexing::all, picks));
  };
  return {columns(sample.X, treatments),
          columns(sample.Z, instruments),
          columns(sample.X, controls),
          sample.weight_vector(),
          {}};
}

IVBANDIT_INLINE bool LinkedRows::can_be_controlled() const {
  const RowMatrix& treatments = first_stage.treatments;
  bool continuous = treatments.cols() <= kMostTreatments;
  for (Index j = 0; j < treatments.cols(); ++j)
    continuous = continuous && is_continuous(treatments, j);
  return continuous;
}

IVBANDIT_INLINE std::optional<LinkedRegression> LinkedRegression::choose(
    const FeaturesPtr& features, const LinkedRows& rows, const RewardSigns& signs,
    const std::optional<FamilyKind>& family, const Execution& execution, double least_lead) {
  if (!rows.can_be_controlled()) return {};
  RewardSummary rewards;
  for (Index i = 0; i < rows.y.size(); ++i) {
    if (rows.weights[i] > 0) rewards.add(rows.y[i], rows.weights[i]);
  }
  if (!family && !rewards_differ(rewards.mean, std::sqrt(rewards.squares / rewards.count)))
    return {};
  const auto under = [&](Link link) {
    LinkedRegression regression{features, Response::of(link, signs), {}};
    regression.response.centre_on(rewards);
    return regression;
  };
  const auto lead = [&] { return under(Link::kLog).lead_of_logarithm(rows, execution); };
  const Link link =
      family ? link_of(*family) : LinkRule{true, signs.negative == 0, least_lead}.best(signs, lead);
  if (link == Link::kIdentity) return {};
  return under(link);
}

IVBANDIT_INLINE Matrix LinkedRegression::information(const LinkedRows& rows, const Matrix& known,
                                                     const Execution& execution) const {
  const ControlledRows controlled = in_features(rows, execution);
  return ControlFunction(controlled, rows.first_stage, execution)
      .fit(response, model(known))
      .information;
}

IVBANDIT_INLINE void LinkedRegression::add(const Sample& sample, Matrix& known,
                                           const Execution& execution) const {
  for (const auto& rows : dealt_rows(sample.size(), 2 * KeptRows::kCap)) {
    SampleStore part(sample.X.cols(), sample.Z.cols());
    for (const Index i : rows) {
      if (sample.weight(i) > 0) part.add(sample, i);
    }
    if (part.size() > 0) known += information(LinkedRows::of(part.view()), known, execution);
  }
}

IVBANDIT_INLINE Model LinkedRegression::model(const Matrix& information) const {
  Model result;
  result.append(1, Variance::exactly(kControlTuning.intercept_variance));
  if (ridge)
    result.append(features->size(),
                  Variance::exactly(1 / std::max(*ridge, kControlTuning.least_ridge)));
  if (!ridge) result.append_groups(features->groups());
  result.sources.push_back(Source::exact(information));
  return result;
}

IVBANDIT_INLINE Matrix LinkedRegression::carried(const Matrix& information,
                                                 const Features& next) const {
  const AffineMap map = carry_map(*features, next);
  Matrix M = zeros(features->size() + 2, next.size() + 2);  // [1, new, target] = [1, old, target] M
  M(0, 0) = M(M.rows() - 1, M.cols() - 1) = 1;
  M.row(0).segment(1, next.size()) = map.shift;
  M.block(1, 1, features->size(), next.size()) = map.slopes.transpose();
  return inner_products(M, product(information, M));
}

IVBANDIT_INLINE ControlledRows LinkedRegression::in_features(const LinkedRows& rows,
                                                             const Execution& execution) const {
  const Index n = rows.y.size();
  Matrix F = features->map()(rows.X, execution);
  features->standardise(F);
  return {side_by_side(Vector::Ones(n), F), rows.y, rows.weights,
          flexible_columns(rows.first_stage.controls, 1, kTuning.rank, execution).topRows(n)};
}

}  // namespace ivbandit::detail
