#pragma once

#include "ivbandit/envs/family_rewards.hpp"
#include "ivbandit/envs/random_function.hpp"
#include "ivbandit/kernels/gram.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void RandomFunctionInstance::Settings::check() const {
  require_between<Index>(n_arms, 1, limits::kArms, "n_arms");
  require_between<Index>(context_columns, 0, 1000, "context_columns");
  Kernel::rbf({lengthscale});
  const auto [floor, ceiling] = drawable_means(family);
  require(floor < low && low <= high && high < ceiling, "means must satisfy ", floor,
          " < low <= high < ", ceiling, ", got ", low, " and ", high);
}

IVBANDIT_INLINE RandomFunctionInstance::RandomFunctionInstance(const Settings& settings,
                                                               std::uint64_t seed)
    : settings_(settings),
      random_(seed),
      actions_(uniforms(settings.n_arms, 2)),
      centres_(uniforms(30, settings.context_columns + 2)),
      heights_(drawn(30, 1, [&] { return random_.normal(); })) {
  const Vector scores =
      bumps(settings.context_columns == 0 ? actions_ : uniforms(2048, centres_.cols()));
  const double range = scores.maxCoeff() - scores.minCoeff();
  const double low = settings.family.score(settings.low);
  const double scale = range > 0 ? (settings.family.score(settings.high) - low) / range : 0;
  heights_ *= scale;
  level_ = low - scale * scores.minCoeff();
  if (settings.context_columns == 0) fixed_means_ = means_at(actions_);
}

IVBANDIT_INLINE void RandomFunctionInstance::draw(Index n, Scenes& scenes) {
  const Index dc = settings_.context_columns;
  scenes.resize(n, settings_.n_arms, dc, 0);
  scenes.actions = actions_;
  seeds_.resize(n);
  Matrix X = side_by_side(Matrix(settings_.n_arms, dc), actions_);
  for (Index i = 0; i < n; ++i) {
    seeds_[i] = random_.bits();
    for (Index j = 0; j < dc; ++j) X.col(j).setConstant(scenes.contexts(i, j) = random_.uniform());
    if (dc > 0) fixed_means_ = means_at(X);
    scenes.means.row(i) = fixed_means_;
  }
}

IVBANDIT_INLINE double RandomFunctionInstance::reward(const Scenes& scenes, Index round,
                                                      Index arm) const {
  return draw_reward(settings_.family, scenes.means(round, arm), seeds_[round]);
}

IVBANDIT_INLINE RowMatrix RandomFunctionInstance::uniforms(Index rows, Index cols) {
  return drawn(rows, cols, [&] { return random_.uniform(); });
}

IVBANDIT_INLINE Vector RandomFunctionInstance::bumps(const Matrix& X) const {
  return product(gram_of(Kernel::rbf({settings_.lengthscale}), X, centres_), heights_);
}

IVBANDIT_INLINE Vector RandomFunctionInstance::means_at(const Matrix& X) const {
  return bumps(X).unaryExpr([&](double z) { return settings_.family.mean(level_ + z); });
}

}  // namespace ivbandit::detail
