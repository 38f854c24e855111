#pragma once

#include <utility>

#include "ivbandit/base/chi_square.hpp"
#include "ivbandit/evidence/iv/shrunk_first_stage.hpp"
#include "ivbandit/evidence/rounds/round_sources.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/priors.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void add_level(const Coefficients& theta, const VectorIn& mean_phi, double mean_y,
                               double weight, Matrix& normal) {
  Vector row = Vector::Zero(theta.size() + 1);
  row.tail(theta.features + 2) << 1, mean_phi, mean_y;
  add_outer(row, row, normal, weight);
}

IVBANDIT_INLINE void append_nuisance(const RoundSums& sums, bool corrected, Model& model) {
  const RoundFeatures& features = sums.features();
  if (sums.has_confounded_arms()) {
    // The linear bias is nearly free, so that the instruments alone identify trends. psi is
    // whitened, so eta is as uncertain as the first stage.
    for (const Index size : controlled_groups(*features.primal))
      model.append(size, model.blocks.empty() ? kPriors.arm_bias : kPriors.later_group);
    return model.append(features.parts().duals, Variance::exactly(1 / sums.arms_offered()));
  }
  if (!features.noise.controls) return;
  Variance variance = kPriors.control_degree;
  for (const Index size : features.noise.controls->groups()) {
    model.append(size, variance);
    variance.value = variance.usual *= kPriors.control_degree.usual;
  }
  if (!corrected) return;
  model.append(features.parts().duals, kPriors.correction);
  model.append(features.parts().expected, kPriors.correction);
}

IVBANDIT_INLINE RoundSources::RoundSources(const RoundSums& sums, const Coefficients& theta,
                                           const RewardUnits& units)
    : sums_(sums),
      parts_(sums.features().parts()),
      theta_(theta),
      units_(units),
      scatter_(sums.played().symmetric_scatter()) {
  if (sums.rounds() != sums.played().weight()) scatter_ *= sums.rounds() / sums.played().weight();
  scatter_.rightCols<1>() /= units.deviation;
  scatter_.bottomRows<1>() /= units.deviation;
}

IVBANDIT_INLINE void RoundSources::add_to(std::vector<Source>& sources, Regressor regressor) const {
  if (sums_.has_confounded_arms()) {
    sources.push_back(controlled_regression());
  } else {
    const Index first =
        regressor == Regressor::kTaken ? parts_.first_taken() : parts_.first_chosen();
    sources.push_back(regression(first));
    sources.push_back(played_moments(first));
  }
}

IVBANDIT_INLINE Source RoundSources::regression(Index first) const {
  const Index D = theta_.features;
  const Picks all = with_primal(Picks().run(0, theta_.nuisance), first);
  Source source{picked(scatter_, all), {}, sums_.rounds() - 1, kPriors.regression_noise};
  if (first != parts_.first_chosen()) {  // The arm chosen is the instrument for the arm taken.
    const Picks instruments = Picks().run(0, theta_.nuisance).run(parts_.first_chosen(), D);
    source.squares = std::move(source.normal);
    source.normal = explained(scatter_, all, instruments, kTuning.choice_ridge);
  }
  return source;
}

IVBANDIT_INLINE Source RoundSources::played_moments(Index first) const {
  const Picks structural = with_primal(Picks().none(theta_.nuisance), first);
  Source source{explained(scatter_, structural, Picks().run(parts_.controls, parts_.duals)),
                picked(scatter_, structural), sums_.rounds() - 1, kPriors.moment_noise};
  const Vector& mean = sums_.played().mean();
  add_level(theta_, mean.segment(first, theta_.features), standard(mean.tail<1>()[0]),
            sums_.rounds(), source.normal);
  return source;
}

IVBANDIT_INLINE Matrix RoundSources::control_map() const {
  const Index M = parts_.duals;
  const Index D = theta_.features;
  const Index V = theta_.nuisance - M;
  const Moments& offered = sums_.offered();
  Matrix second = offered.scatter().topRows(M) / offered.weight();
  mirror_lower(second);
  const PivotedCholesky first_stage(std::move(second), {M, kCollinear});
  Matrix map = zeros(M + D + 1, theta_.size() + 1);
  const Matrix slopes =
      first_stage.whiten(offered.scatter().middleRows(M, V) / offered.weight()).transpose();
  map.topLeftCorner(M, V) = -first_stage.unwhiten(slopes);
  map.block(M, 0, V, V).setIdentity();
  const Matrix residual =
      inner_products(map.leftCols(V), product(scatter_, map.leftCols(V))) / sums_.rounds();
  map.topLeftCorner(M, V) =
      -first_stage.unwhiten(shrunk_first_stage(slopes, residual, offered.weight()));
  map.block(0, V, M, first_stage.rank()) = first_stage.whiten(Matrix::Identity(M, M));
  map.bottomRightCorner(D + 1, D + 1).setIdentity();
  return map;
}

IVBANDIT_INLINE Source RoundSources::controlled_regression() const {
  const Matrix map = control_map();
  const Vector& played = sums_.played().mean();
  Vector mean = played;
  mean.head(sums_.offered().size()) -= sums_.offered().mean();
  Vector row = inner_products(map, mean);
  row.tail(theta_.features + 2) << 1, played.segment(parts_.duals, theta_.features),
      standard(played.tail<1>()[0]);
  Source source{
      inner_products(map, product(scatter_, map)), {}, sums_.rounds(), kPriors.regression_noise};
  add_outer(row, row, source.normal, sums_.rounds());
  return source;
}

IVBANDIT_INLINE double control_function_p_value(const Model& plain, const ModelFit& fit,
                                                Model corrected, const RowParts& parts) {
  constexpr double kAbsorbed = 1e-8;  // A direction with less variance left is one that fit holds.
  constexpr double kNeverZero = 1e-300;
  for (Index s = 0; s < length(plain.sources); ++s)
    corrected.sources[s].noise = plain.sources[s].noise;
  const Matrix information = corrected.information();
  const Picks tested = Picks().run(parts.controls, parts.duals + parts.expected);
  const Picks fitted = Picks().run(0, parts.controls).run(parts.first_chosen(), 1 + parts.taken);
  const Matrix cross = picked(information, tested, fitted);
  const Vector score =
      picked(information, tested, Picks().run(corrected.size(), 1)) - product(cross, fit.mean);
  const Matrix own = picked(information, tested);
  const Vector unit = (own.diagonal().array() + kNeverZero).rsqrt();
  const Matrix variance = own - squares_of(product(cross, fit.root).transpose());
  const PivotedCholesky cholesky(unit.asDiagonal() * variance * unit.asDiagonal(),
                                 {own.rows(), 0, kAbsorbed});
  return chi_square_tail(cholesky.whiten(score.cwiseProduct(unit).transpose()).squaredNorm(),
                         cholesky.rank());
}

}  // namespace ivbandit::detail
