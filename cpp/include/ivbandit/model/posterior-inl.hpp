#pragma once

#include <utility>

#include "ivbandit/linalg/products.hpp"
#include "ivbandit/linalg/rank_one.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Posterior Posterior::without_nuisance() const {
  const Index p = mean.size() - nuisance();
  Posterior result = *this;
  result.mean = mean.tail(p);
  result.root = root.bottomRightCorner(p, p);
  result.noise = {};
  result.nuisance_centre = Vector();
  return result;
}

IVBANDIT_INLINE void Posterior::observe(const VectorIn& loadings, double step, double weight,
                                        Scratch& scratch) {
  revision.u.resize(mean.size());
  observe_in_root(loadings.data(), weight, root, revision.u.data(), scratch);
  mean += step * revision.u;
  ++revision.updates;
  revision.step = step;
  revision.growth = 1 + weight * loadings.squaredNorm();
  revision.shrink = weight / revision.growth;
}

IVBANDIT_INLINE void Posterior::extend(FeaturesPtr wider) {
  const Index p = mean.size();
  features = std::move(wider);
  mean.conservativeResizeLike(Vector::Zero(p + 1));
  root.conservativeResizeLike(zeros(p + 1, p + 1));
  root(p, p) = std::sqrt(per_residual);
  prior_variances.conservativeResizeLike(Vector::Constant(features->size(), per_residual));
  revision = {};
}

}  // namespace ivbandit::detail
