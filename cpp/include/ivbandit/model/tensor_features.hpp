// Tensor-product features, and the prior of their coefficients. With phi the features of what
// the round shows, and psi those of what arm a shows, the score of that arm is
//
//   phi . v_a,      v_a = M_a theta + w_a,      (M_a theta)_i = sum_j theta_ij psi_j(a)
//
// All arms share theta, and w_a is the arm's own. Only the pairs (i, j) that are expected to matter
// most have a coefficient. Numbered arms have psi = [1], so theta is just their part in common.
#pragma once

#include <memory>
#include <vector>

#include "ivbandit/base/random.hpp"
#include "ivbandit/kernels/dose_features.hpp"

namespace ivbandit::detail {

// Coefficients that share a prior variance. The model learns each group's as a multiple of the
// usual one.
struct TensorBlocks {
  static constexpr Index kKinds = AdaptiveFeatures::kGroups;
  static constexpr Index own(Index context) { return context; }
  static constexpr Index shared(Index context, Index action) {
    return (1 + action) * kKinds + context;
  }
  static constexpr Index kOwnLevels = (1 + kKinds) * kKinds;
  static constexpr Index kSharedLevels = kOwnLevels + 1;
  static constexpr Index kCrossedLevels = kSharedLevels + 1;
  static constexpr Index kCount = kCrossedLevels + 1;

  static constexpr bool ignores_context(Index group) {
    return group < kOwnLevels && group % kKinds == 0;
  }
};

// A level of the context also has an effect on all items of one category, such as a city's on a
// section. That pair is a level too, which no arm has its own effect of.
inline Index crossed(Index level, Index category) { return -key_from(child_seed(level, category)); }
inline bool is_crossed(Index level) { return level < 0; }

// Immutable once it is shared.
struct TensorFeatures {
  AdaptiveFeatures context;
  AdaptiveFeatures action;
  // Coefficient k of theta belongs to the pair (context_of[k], action_of[k]), in rising action_of.
  std::vector<Index> context_of, action_of;
  DoseRange doses;  // Those that the action's features are made for. Empty unless it is a dose.

  Index size() const { return context.size(); }
  Index pairs() const { return length(context_of); }
  bool reads_actions() const { return action.size() > 1; }
  const std::vector<Index>& levels() const { return context.columns().levels; }

  Index group_of_pair(Index k) const {
    return TensorBlocks::shared(context.group_of(context_of[k]), action.group_of(action_of[k]));
  }

  // Sets `found` to the first few categories that are features, of what an item shows.
  void find_categories(Span<double> shown, std::vector<Index>& found) const;

  // M_a theta.
  Vector lowered(const Vector& theta, const VectorIn& psi) const;

  // out += M_a' v.
  void add_lifted(const VectorIn& v, const VectorIn& psi, VectorOut out) const {
    for (Index k = 0; k < pairs(); ++k) out[k] += v[context_of[k]] * psi[action_of[k]];
  }

  // out += M_a' H M_a, on and below the diagonal, for symmetric H.
  void add_lifted_form(const MatrixIn& H, const VectorIn& psi, MatrixOut out) const;

  // The pairs' features, from rows of phi and of psi.
  Matrix paired(const MatrixIn& Phi, const MatrixIn& Psi) const;

  // For each group, the usual prior variance of one coefficient.
  Vector usual_variances() const;

  // Keeps the `most` pairs that are expected to carry the most variance, given each group's
  // multiple of the usual one. Numbered arms keep all.
  void choose_pairs(const Vector& multiples, Index most);

 private:
  // The kernel's bands keep the shares that the kernel gives them, but none so small that evidence
  // for it could never be noticed.
  static std::array<double, TensorBlocks::kKinds> by_kind(
      const AdaptiveFeatures& features, std::array<double, TensorBlocks::kKinds> usual,
      double smooth, double least_band);
};

using TensorFeaturesPtr = std::shared_ptr<const TensorFeatures>;

}  // namespace ivbandit::detail
