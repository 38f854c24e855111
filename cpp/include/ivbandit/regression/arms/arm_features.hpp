// The features of the arm model, and the prior of their coefficients. With phi the features of what
// the round shows, and psi those of what arm a shows, the score of that arm is
//
//   phi . v_a,      v_a = M_a theta + w_a,      (M_a theta)_i = sum_j theta_ij psi_j(a)
//
// All arms share theta, and w_a is the arm's own. Only the pairs (i, j) that are expected to matter
// most have a coefficient. Numbered arms have psi = [1], so theta is just their part in common.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "ivbandit/kernels/dose_features.hpp"
#include "ivbandit/regression/arms/arm_tuning.hpp"

namespace ivbandit::detail {

// Coefficients that share a prior variance. The model learns each group's as a multiple of the
// usual one.
struct ArmGroups {
  static constexpr Index kKinds = AdaptiveFeatures::kGroups;
  static constexpr Index own(Index context) { return context; }
  static constexpr Index shared(Index context, Index action) {
    return (1 + action) * kKinds + context;
  }
  static constexpr Index kOwnLevels = (1 + kKinds) * kKinds;
  static constexpr Index kSharedLevels = kOwnLevels + 1;
  static constexpr Index kCount = kSharedLevels + 1;

  static constexpr bool ignores_context(Index group) {
    return group < kOwnLevels && group % kKinds == 0;
  }
};

// Immutable once it is shared.
struct ArmFeatures {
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
    return ArmGroups::shared(context.group_of(context_of[k]), action.group_of(action_of[k]));
  }

  // M_a theta.
  Vector lowered(const Vector& theta, const VectorIn& psi) const {
    Vector result = Vector::Zero(size());
    for (Index k = 0; k < pairs(); ++k) result[context_of[k]] += theta[k] * psi[action_of[k]];
    return result;
  }

  // out += M_a' v.
  void add_lifted(const VectorIn& v, const VectorIn& psi, VectorOut out) const {
    for (Index k = 0; k < pairs(); ++k) out[k] += v[context_of[k]] * psi[action_of[k]];
  }

  // out += M_a' H M_a, on and below the diagonal, for symmetric H.
  void add_lifted_form(const MatrixIn& H, const VectorIn& psi, MatrixOut out) const {
    const Index P = pairs();
    if (!reads_actions()) {
      for (Index l = 0; l < P; ++l) out.col(l).segment(l, P - l) += H.col(l).segment(l, P - l);
      return;
    }
    const Vector factors = psi(action_of);
    Matrix lifted(P, size());  // M_a' H
    for (Index i = 0; i < size(); ++i) {
      for (Index k = 0; k < P; ++k) lifted(k, i) = factors[k] * H(context_of[k], i);
    }
    for (Index l = 0; l < P; ++l)
      add_outer(lifted.col(context_of[l]).tail(P - l), factors.segment(l, 1),
                out.block(l, l, P - l, 1));
  }

  // The pairs' features, from rows of phi and of psi.
  Matrix paired(const MatrixIn& Phi, const MatrixIn& Psi) const {
    Matrix result(Phi.rows(), pairs());
    for (Index k = 0; k < pairs(); ++k)
      result.col(k) = Phi.col(context_of[k]).cwiseProduct(Psi.col(action_of[k]));
    return result;
  }

  // For each group, the usual prior variance of one coefficient.
  Vector usual_variances() const {
    const ArmTuning& usual = kArmTuning;
    const auto of_context =
        by_kind(context, {usual.level, usual.linear, usual.quadratic},
                doses.empty() ? usual.smooth : usual.dose_context_smooth, usual.least_band);
    const auto of_action =
        doses.empty()
            ? by_kind(action, {usual.common_share, usual.action_linear, usual.action_quadratic},
                      usual.action_smooth, usual.least_band)
            : by_kind(action, {usual.dose_common_share, usual.dose_linear, usual.dose_quadratic},
                      usual.dose_smooth, 0);
    const double interaction = doses.empty() ? usual.interaction : usual.dose_interaction;
    Vector result(ArmGroups::kCount);
    const double own_share = reads_actions() ? usual.featured_share : 1;
    for (Index g = 0; g < ArmGroups::kKinds; ++g) {
      result[ArmGroups::own(g)] = own_share * of_context[g];
      for (Index h = 0; h < ArmGroups::kKinds; ++h) {
        result[ArmGroups::shared(g, h)] =
            (g == 0 ? 1 : of_context[g] * (h > 0 ? interaction : 1)) * of_action[h];
      }
    }
    result[ArmGroups::shared(0, 0)] = usual.free_level;
    result[ArmGroups::kOwnLevels] = own_share * usual.category;
    result[ArmGroups::kSharedLevels] = usual.category;
    return result;
  }

  // Keeps the `most` pairs that are expected to carry the most variance, given each group's
  // multiple of the usual one. Numbered arms keep all.
  void choose_pairs(const Vector& multiples, Index most) {
    const Vector variances = usual_variances().cwiseProduct(multiples);
    const Index D = size();
    Vector expected(D * action.size());
    for (Index k = 0; k < expected.size(); ++k) {
      expected[k] = variances[ArmGroups::shared(context.group_of(k % D), action.group_of(k / D))] *
                    context.mean_squares()[k % D] * action.mean_squares()[k / D];
    }
    std::vector<Index> order(expected.size());
    std::iota(order.begin(), order.end(), Index{0});
    if (reads_actions() && length(order) > most) {
      std::stable_sort(order.begin() + 1, order.end(),
                       [&](Index k, Index l) { return expected[k] > expected[l]; });
      order.resize(most);
      std::sort(order.begin(), order.end());
    }
    for (const Index k : order) {
      context_of.push_back(k % D);
      action_of.push_back(k / D);
    }
  }

 private:
  // The kernel's bands keep the shares that the kernel gives them, but none so small that evidence
  // for it could never be noticed.
  static std::array<double, ArmGroups::kKinds> by_kind(const AdaptiveFeatures& features,
                                                       std::array<double, ArmGroups::kKinds> usual,
                                                       double smooth, double least_band) {
    std::array<double, ArmGroups::kKinds> shares{};
    for (Index i = 0; i < features.size(); ++i)
      shares[features.group_of(i)] += features.mean_squares()[i];
    for (Index g = AdaptiveFeatures::kCoarse; g < ArmGroups::kKinds; ++g)
      usual[g] = smooth * (shares[g] > 0 ? std::max(least_band / shares[g], 1.0) : 1);
    return usual;
  }
};

using ArmFeaturesPtr = std::shared_ptr<const ArmFeatures>;

}  // namespace ivbandit::detail
