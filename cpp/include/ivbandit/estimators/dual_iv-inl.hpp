#pragma once

#include "ivbandit/estimators/dual_iv.hpp"
#include "ivbandit/evidence/iv/iv_tuning.hpp"

namespace ivbandit {

IVBANDIT_INLINE DualIV::DualIV(DualIVOptions options) : options_(std::move(options)) {
  detail::require_non_negative(options_.lambda_dual.value_or(0), "lambda_dual");
  detail::require_non_negative(options_.lambda_primal.value_or(0), "lambda_primal");
  detail::require_between<Index>(options_.rank.value_or(1), 1, limits::kFeatures, "rank");
  detail::require(options_.dual == Dual::kInstrument || !is_linked_by_family(),
                  "the published dual takes no family with a link");
}

IVBANDIT_INLINE void DualIV::fit(const Sample& sample, const Execution& execution) {
  DualIV fitted(options_);
  fitted.partial_fit(sample, execution);
  fitted.solved(execution);
  *this = std::move(fitted);
}

IVBANDIT_INLINE void DualIV::partial_fit(Sample sample, const Execution& execution) {
  RowMatrix joined;
  check_and_join(sample, joined);
  if (kept_.seen() == 0) kept_ = detail::KeptRows(sample.X.cols(), sample.Z.cols());
  const Index total = kept_.seen() + sample.size();
  const bool outgrown = total >= 2 * designed_at_ || total > detail::KeptRows::kCap ||
                        !moments_.sums || (options_.all_given() && moments_.depends_on_data());
  detail::RewardSigns signs = signs_;
  for (Index i = 0; i < sample.size(); ++i) {
    if (sample.weight(i) > 0) signs.add(sample.y[i], sample.weight(i));
  }
  const bool keeps_link = !linked_ || options_.family ||
                          !detail::LinkRule::rules_out(signs, linked_->regression().response);
  if (kept_.complete() && (outgrown || !keeps_link)) {
    redesign(sample, signs, execution);
    designed_at_ = total;
  } else {
    const auto mapped = inputs_(sample);
    detail::FeatureSolver sums = *moments_.sums;
    sums.add(mapped.view(), execution);
    if (!keeps_link) linked_.reset();  // The moments have had every row.
    if (linked_) linked_->add(mapped.view(), execution);
    moments_.sums = std::move(sums);
  }
  signs_ = signs;
  kept_.add(sample);
  solution_.reset();
  errors_.reset();
}

IVBANDIT_INLINE Vector DualIV::predict(MatrixView X, const Execution& execution) {
  check_points(X);
  Vector values = scores(inputs_(X).view().X, execution);
  if (linked_) values = values.unaryExpr([&](double score) { return response().mean(score); });
  if (options_.family) {
    Family(*options_.family).with_rules([&](auto rules) {
      values = values.cwiseMax(rules.kLeastMean).cwiseMin(rules.kMostMean);
    });
  }
  return values;
}

IVBANDIT_INLINE Vector DualIV::std_errors(MatrixView X, const Execution& execution) {
  check_points(X);
  const auto mapped = inputs_(X);
  Vector own = errors(execution)(mapped.view().X, execution)
                   .cwiseProduct(slopes(mapped.view().X, execution));
  if (inputs_.added_columns() == 0) return own;
  return (own.cwiseAbs2() + inputs_.loadings(X).rowwise().squaredNorm()).cwiseSqrt();
}

IVBANDIT_INLINE Vector DualIV::effects(MatrixView X0, MatrixView X1, const Execution& execution) {
  check_pairs(X0, X1);
  return predict(X1, execution) - predict(X0, execution);
}

IVBANDIT_INLINE Vector DualIV::effect_errors(MatrixView X0, MatrixView X1,
                                             const Execution& execution) {
  check_pairs(X0, X1);
  Vector variances(X0.rows());
  detail::for_blocks(X0.rows(), detail::kBlockRows, [&](Index first, Index count) {
    execution.checkpoint();
    const auto from = inputs_(X0.middle_rows(first, count));
    const auto to = inputs_(X1.middle_rows(first, count));
    variances.segment(first, count) =
        errors(execution).of_differences(from.view().X.matrix(), slopes(from.view().X, execution),
                                         to.view().X.matrix(), slopes(to.view().X, execution)) +
        (inputs_.loadings(to.given.X) - inputs_.loadings(from.given.X)).rowwise().squaredNorm();
  });
  return variances.cwiseSqrt();
}

IVBANDIT_INLINE std::pair<double, double> DualIV::combination(MatrixView X, Span<double> weights,
                                                              const Execution& execution) {
  const detail::Combination found = combined(X, weights, execution);
  return {found.value,
          found.own_variance +
              found.slopes.dot(
                  detail::product(coefficient_covariance(execution), found.slopes).col(0))};
}

IVBANDIT_INLINE detail::Combination DualIV::combined(MatrixView X, Span<double> weights,
                                                     const Execution& execution) {
  detail::require(weights.size() == X.rows(), "X has ", X.rows(), " rows but there are ",
                  weights.size(), " weights");
  detail::require_finite(weights, "weights");
  const Vector values = predict(X, execution);
  const auto mapped = inputs_(X);
  const Vector by_score = weights.vector().cwiseProduct(slopes(mapped.view().X, execution));
  const auto [g, left_out] = errors(execution).of_sum(mapped.view().X, by_score, execution);
  return {std::inner_product(weights.begin(), weights.end(), values.data(), 0.0), g,
          left_out + detail::inner_products(inputs_.loadings(X), weights.vector()).squaredNorm()};
}

IVBANDIT_INLINE void DualIV::check_and_join(Sample& sample, RowMatrix& joined) const {
  const double largest_z = detail::largest_input(options_.dual_kernel);
  detail::check_sample(sample, detail::largest_input(options_.kernel), largest_z);
  for (Index i = 0; i < sample.size() && options_.family; ++i)
    Family(*options_.family).require_support(sample.y[i]);

  if (options_.dual == Dual::kOutcomeAndInstrument) {
    detail::require_finite(sample.y, "y", largest_z);
    joined = detail::side_by_side(sample.y.vector(), sample.Z.matrix());
    sample.Z = joined;
  }
  check_kernels(sample);
  if (kept_.seen() > 0) kept_.view().require_same_columns(sample);
}

IVBANDIT_INLINE void DualIV::check_pairs(MatrixView X0, MatrixView X1) const {
  check_points(X0);
  check_points(X1);
  detail::require(X0.rows() == X1.rows(), "X0 has ", X0.rows(), " rows but X1 has ", X1.rows());
}

IVBANDIT_INLINE Vector DualIV::slopes(MatrixView X, const Execution& execution) {
  if (!linked_) return Vector::Ones(X.rows());
  return scores(X, execution).unaryExpr([&](double score) { return response().slope(score); });
}

IVBANDIT_INLINE void DualIV::redesign(const Sample& sample, const detail::RewardSigns& signs,
                                      const Execution& execution) {
  detail::SampleStore store(sample.X.cols(), sample.Z.cols());
  detail::SampleStore ordered = store;
  Sample all = detail::joined(kept_.view(), sample, store);
  if (!options_.all_given() && options_.solver != Solver::kDense)
    all = detail::in_standard_order(all, ordered);
  std::optional<detail::InstrumentSurvey> survey;
  detail::InputMap inputs;
  if (!options_.all_given() && options_.dual == Dual::kInstrument) {
    const detail::SampleStore rows =
        detail::spread_rows_of(all, detail::InstrumentSurvey::kMostRows);
    survey.emplace(rows.view(), execution);
    if (is_open()) inputs = detail::InputMap(rows.view(), *survey, execution);
  }
  const auto mapped = inputs(all);
  auto moments =
      detail::MomentEvidence::of(settings(), mapped.view(), is_open() && survey->coarse, execution);
  linked_ = linked_fit(moments.design.primal, mapped.view(), signs, execution);
  inputs_ = std::move(inputs);
  moments_ = std::move(moments);
  instruments_identify_ = !survey || survey->identifies;
}

IVBANDIT_INLINE std::optional<detail::LinkedStream> DualIV::linked_fit(
    detail::FeaturesPtr features, const Sample& all, const detail::RewardSigns& signs,
    const Execution& execution) const {
  if (options_.family ? !is_linked_by_family() : !is_open() || signs.negative > 0) return {};
  if (!features) {
    features = detail::shared(detail::kernel_features(
        *options_.kernel, all.X, options_.rank.value_or(detail::kTunedRank), execution));
  }
  const auto rows = detail::LinkedRows::of(
      detail::spread_rows_of(all, detail::kIVTuning.rows_to_choose_link).view());
  const auto regression = detail::LinkedRegression::choose(features, rows, signs, options_.family,
                                                           execution, least_lead_);
  if (!regression) return {};
  return detail::LinkedStream(*regression, all, execution);
}

IVBANDIT_INLINE const DualIV::Solution& DualIV::solved(const Execution& execution) {
  if (solution_) return *solution_;
  const auto of_given = [&](const Vector& all) {
    return Vector(all.head(std::max<Index>(all.size() - inputs_.added_columns(), 0)));
  };
  Solution found{
      {},
      {moments_.solver, options_.lambda_dual.value_or(0), options_.lambda_primal.value_or(0),
       of_given(moments_.design.default_kernel.lengthscales()),
       of_given(moments_.design.first_stage.lengthscales)}};
  if (linked_) {
    std::tie(found.function, errors_) = solve_linked(execution);
  } else {
    auto [function, lambdas] = moments_.solve(settings(), inputs_(kept_.view()).view(), execution);
    found.function = std::move(function);
    found.summary.lambda_dual = lambdas.dual;
    found.summary.lambda_primal = lambdas.primal;
  }
  return solution_.emplace(std::move(found));
}

IVBANDIT_INLINE const detail::ErrorModel& DualIV::errors(const Execution& execution) {
  if (errors_) return *errors_;
  return errors_.emplace(
      linked_ ? solve_linked(execution).second
              : moments_.error_model(settings(), inputs_(kept_.view()).view(), execution));
}

}  // namespace ivbandit
