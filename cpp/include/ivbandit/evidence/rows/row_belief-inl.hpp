#pragma once

#include "ivbandit/evidence/rows/row_belief.hpp"
#include "ivbandit/evidence/rows/row_design.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"

namespace ivbandit::detail {

inline Vector scores_of(const RewardRows& rows, const RowRecord& record, const Posterior& posterior,
                        const Execution& execution) {
  if (posterior.empty()) return Vector::Zero(rows.size());
  Steps steps;
  const RowDesign design(rows, rows.size(), record.catalogue(), posterior.tensor,
                         posterior.keyed.own_keys(), steps);
  steps.run(execution);
  return design.smooth_scores(posterior) + design.side_scores(posterior);
}

// The weight of the older rows that each anchor stands for.
inline Vector shares_of_anchors(const RowRecord& record) {
  Vector counts(record.anchors().size());
  for (Index i = 0; i < counts.size(); ++i) counts[i] = record.anchors().rewards(i).count;
  return counts * (record.older().rows() / counts.sum());
}

// The anchors in the features that a log's sums are over: those of the pairs, and an indicator for
// each level.
struct AnchorDesign {
  Matrix pairs, levels;

  AnchorDesign(const RowRecord& record, const TensorFeatures& features) {
    const Picks all = Picks().run(0, record.anchors().size());
    const RowMatrix shown = record.anchors().shown(all);
    pairs =
        features.paired(features.context(shown),
                        features.action(record.catalogue().rows(record.anchors().versions(all))));
    levels = (shown(Eigen::indexing::all, features.levels()).array() != 0).cast<double>();
  }
};

// The logs alone, at the anchors with these scores. A change of the means there is a change of
// theta by weighted least squares, and the logs' sums say how likely that is. What theta cannot
// follow of it is, with `with_levels`, a change of the levels' effects.
inline Belief belief_in_logs(const PartSums& logged, const AnchorDesign& design,
                             const Vector& scores, const Posterior& posterior, bool with_levels,
                             const Execution& execution) {
  constexpr double kRidge = 1e-8;  // For each unit of weight. It only keeps the solve definite.
  const Index n = scores.size();
  const Index P = design.pairs.cols();
  const auto of_scores = [&](const auto& of) { return Vector(scores.unaryExpr(of)); };
  const Vector deviations =
      of_scores([&](double score) { return std::sqrt(posterior.variance(score)); });
  const Vector roots =
      of_scores([&](double score) { return posterior.slope(score); }).cwiseQuotient(deviations);
  const Matrix F = roots.asDiagonal() * design.pairs;
  Matrix squares = squares_of(F, execution);
  squares.diagonal().array() += kRidge * roots.squaredNorm();
  const Matrix L = definite_root(squares, execution);

  // The sums are singular wherever the log does not tell two features apart.
  constexpr double kRounding = 1e-11;
  const auto sums = logged.squares.topLeftCorner(P, P);
  const PivotedCholesky factor(sums, {P, kRounding, kRounding * sums.diagonal().maxCoeff()},
                               execution);
  Matrix slopes = factor.root();
  Belief belief;
  belief.targets = factor.whiten(logged.squares.bottomLeftCorner(1, P), execution).transpose() -
                   inner_products(slopes, posterior.theta);
  solve_definite(L, slopes);
  belief.loadings = product(F, slopes, execution);
  if (with_levels) {
    Matrix levels = roots.asDiagonal() * design.levels;
    const Vector weights = levels.colwise().squaredNorm();
    Matrix followed = inner_products(F, levels, execution);
    solve_definite(L, followed);
    add_product(F, followed, levels, -1);
    Vector units = Vector::Zero(weights.size());
    for (Index l = 0; l < units.size(); ++l) {
      const auto found = logged.levels.find(posterior.tensor->levels()[l]);
      if (found != logged.levels.end() && weights[l] > 0)
        units[l] = std::sqrt(found->second.weight) / weights[l];
    }
    belief.loadings = side_by_side(belief.loadings, levels * units.asDiagonal());
    belief.targets.conservativeResizeLike(Vector::Zero(belief.loadings.cols()));
  }
  belief.loadings = deviations.cwiseInverse().asDiagonal() * belief.loadings;
  belief.means = of_scores([&](double score) { return posterior.mean(score); });
  belief.roots = belief.surprises = Vector::Zero(n);
  return belief;
}

IVBANDIT_INLINE Belief belief_of(const RowRecord& record, const Posterior& posterior,
                                 const Execution& execution) {
  const Index anchors = record.anchors().size();
  RewardRows rows = record.anchors();
  rows.append(record.kept(), Picks().run(0, record.kept().size()));
  const Vector scores = scores_of(rows, record, posterior, execution);
  Belief belief;
  if (record.logged().features) {
    belief = belief_in_logs(record.logged().pooled, {record, *posterior.tensor},
                            scores.head(anchors), posterior, true, execution);
  }
  const Picks all = Picks().run(0, rows.size());
  belief.points = side_by_side(
      rows.shown(all).leftCols(record.inputs().round_columns()),
      record.catalogue().rows(rows.versions(all)).leftCols(record.inputs().arm_columns()));
  belief.means.resize(rows.size());
  belief.roots = belief.surprises = Vector::Zero(rows.size());
  const Vector shares = shares_of_anchors(record);
  for (Index i = 0; i < rows.size(); ++i) {
    belief.means[i] = posterior.mean(scores[i]);
    // A mean that is sure to be near a bound would claim more than its rewards can tell.
    const double variance =
        posterior.noise * posterior.variance(score_near(posterior, belief.means[i]));
    belief.roots[i] = std::sqrt((i < anchors ? shares[i] : rows.rewards(i).count) / variance);
    if (i >= anchors) belief.surprises[i] = rows.rewards(i).mean - belief.means[i];
  }
  belief.noise = posterior.noise * posterior.variance(0);
  belief.rewards = record.summary();
  belief.signs = record.signs();
  return belief;
}

IVBANDIT_INLINE RelinkedSums::RelinkedSums(const RowRecord& record, const Posterior& posterior,
                                           const Response& next, const TensorFeaturesPtr& features,
                                           const Execution& execution) {
  const Vector scores = scores_of(record.anchors(), record, posterior, execution);
  // Effects of the levels are small, so one factor turns them into the new scores.
  const double factor = posterior.slope(0) / next.slope(score_near(next, posterior.mean(0)));
  Posterior scaled = posterior;
  scaled.theta = {};
  scaled.keyed.levels.scale(factor);
  for (auto& [key, part] : scaled.keyed.own_parts) part.levels.scale(factor);

  if (record.logged().features) {
    const AnchorDesign design(record, *posterior.tensor);
    Vector effects(design.levels.cols());
    for (Index l = 0; l < effects.size(); ++l)
      effects[l] = scaled.keyed.levels.sum({&posterior.tensor->levels()[l], 1}, 0).mean;
    logged = record.logged();
    logged.pooled.squares =
        belief_in_logs(logged.pooled, design, scores, posterior, false, execution)
            .form(
                next, [&](Index /*first*/, Index /*count*/) { return design.pairs; },
                product(design.levels, effects), execution);
    logged.pooled.scale_levels(1 / (factor * factor), 1 / factor);
  }
  if (!record.has_older()) return;
  const Vector shares = shares_of_anchors(record);
  RewardRows rows(record.inputs().round_columns());
  WorkingRows working;
  working.weights = working.targets = working.within = shares;
  for (Index i = 0; i < scores.size(); ++i) {
    rows.append(record.anchors(), i, {shares[i]});  // Of these only the count is read.
    const double score = working.targets[i] = score_near(next, posterior.mean(scores[i]));
    working.weights[i] *= std::pow(next.slope(score), 2) / next.variance(score);
    working.within[i] *= posterior.noise * posterior.variance(scores[i]) / next.variance(score);
  }
  Steps steps;
  const RowDesign design(rows, rows.size(), record.catalogue(), features,
                         posterior.keyed.own_keys(), steps);
  const RowSums none;
  steps.then([&] { design.plan_summary(scaled, working, working.targets, none, older); });
  steps.run(execution);
}

}  // namespace ivbandit::detail
