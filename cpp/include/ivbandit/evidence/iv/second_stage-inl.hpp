#pragma once

#include <utility>

#include "ivbandit/evidence/iv/second_stage.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Matrix SecondStage::leftover_part(const MatrixIn& theta) const {
  Matrix part = theta.topRows(nuisance());
  part.bottomRows(features()) += theta.bottomRows(features());
  return part;
}

IVBANDIT_INLINE Model SecondStage::model(const std::vector<Index>& groups) const {
  const Index D = features();
  Model result;
  const Picks structural = Picks().none(nuisance()).run(0, D + 1);
  result.sources.push_back({picked(squares_of(Ab), structural), picked(squares, structural),
                            rows - 1, kPriors.log_moment_noise});
  if (leftovers.size() > 0) {
    const Variance bend = separable ? Variance::exactly(Variance::kLeast) : kPriors.correction;
    result.append(controls() / 2, kPriors.correction);
    result.append(controls() / 2, bend);
    result.append(groups[0], kPriors.linear_bias);
    for (std::size_t g = 1; g < groups.size(); ++g) result.append(groups[g], bend);
    const Picks both = Picks().run(0, nuisance()).run(controls(), D + 1);
    result.sources.push_back({picked(leftovers, both),
                              {},
                              rows - 1 - dual_degrees_of_freedom,
                              kPriors.log_leftover_noise});
  }
  result.append_groups(groups);
  return result;
}

IVBANDIT_INLINE SecondStageEvidence::SecondStageEvidence(RowSpace space, Matrix y, Matrix Q,
                                                         Matrix controls, bool use_leftovers,
                                                         bool separable)
    : space_(std::move(space)),
      y_(std::move(y)),
      Q_(std::move(Q)),
      controls_(std::move(controls)),
      use_leftovers_(use_leftovers),
      separable_(separable) {}

IVBANDIT_INLINE Matrix SecondStageEvidence::operator()(const Features& features, const Matrix& F) {
  const Index D = F.cols();
  const Matrix all = side_by_side(controls_, side_by_side(space_(F), y_));
  const Matrix moments = inner_products(Q_, all);
  const Matrix squares = squares_of(all);
  SecondStage stage{moments.rightCols(D + 1),
                    squares.bottomRightCorner(D + 1, D + 1),
                    {},
                    space_.weight(),
                    Q_.squaredNorm(),
                    separable_};
  if (use_leftovers_) stage.leftovers = squares - squares_of(moments);
  Model model = stage.model(features.groups());
  model.resume(variances_);
  const ModelFit fit = solve(model, {kTuning.steps_a_length_step});
  variances_ = model.variances();

  const Matrix covariance = times_own_transpose(fit.root);
  Matrix slope =
      product(Q_, source_slope(stage.Ab.leftCols(D), stage.Ab.col(D), fit.mean.bottomRows(D),
                               covariance.bottomRightCorner(D, D), model.sources[0].noise.value));
  if (use_leftovers_) {
    const Matrix left = all - product(Q_, moments);
    slope += source_slope(left.leftCols(stage.nuisance()), left.rightCols<1>(),
                          stage.leftover_part(fit.mean),
                          stage.leftover_part(stage.leftover_part(covariance).transpose()),
                          model.sources[1].noise.value)
                 .rightCols(D);
  }
  return space_.adjoint(slope);
}

}  // namespace ivbandit::detail
