#pragma once

#include "ivbandit/model/tensor_features.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void TensorFeatures::find_categories(Span<double> shown,
                                                     std::vector<Index>& found) const {
  found.clear();
  for (const RobustColumn& column : action.columns().dense) {
    if (length(column.knots) > 2 || action.columns().cell(shown, column.index) != 1) continue;
    found.push_back(column.index);
    if (length(found) == kTensorTuning.most_crossed) return;
  }
}

IVBANDIT_INLINE Vector TensorFeatures::lowered(const Vector& theta, const VectorIn& psi) const {
  Vector result = Vector::Zero(size());
  for (Index k = 0; k < pairs(); ++k) result[context_of[k]] += theta[k] * psi[action_of[k]];
  return result;
}

IVBANDIT_INLINE void TensorFeatures::add_lifted_form(const MatrixIn& H, const VectorIn& psi,
                                                     MatrixOut out) const {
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

IVBANDIT_INLINE Matrix TensorFeatures::paired(const MatrixIn& Phi, const MatrixIn& Psi) const {
  Matrix result(Phi.rows(), pairs());
  for (Index k = 0; k < pairs(); ++k)
    result.col(k) = Phi.col(context_of[k]).cwiseProduct(Psi.col(action_of[k]));
  return result;
}

IVBANDIT_INLINE Vector TensorFeatures::usual_variances() const {
  const TensorTuning& usual = kTensorTuning;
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
  Vector result(TensorBlocks::kCount);
  const double own_share = reads_actions() ? usual.featured_share : 1;
  for (Index g = 0; g < TensorBlocks::kKinds; ++g) {
    result[TensorBlocks::own(g)] = own_share * of_context[g];
    for (Index h = 0; h < TensorBlocks::kKinds; ++h) {
      result[TensorBlocks::shared(g, h)] =
          (g == 0 ? 1 : of_context[g] * (h > 0 ? interaction : 1)) * of_action[h];
    }
  }
  result[TensorBlocks::shared(0, 0)] = usual.free_level;
  result[TensorBlocks::kOwnLevels] = own_share * usual.category;
  result[TensorBlocks::kSharedLevels] = usual.category;
  result[TensorBlocks::kCrossedLevels] = usual.featured_share * usual.category;
  return result;
}

IVBANDIT_INLINE void TensorFeatures::choose_pairs(const Vector& multiples, Index most) {
  const Vector variances = usual_variances().cwiseProduct(multiples);
  const Index D = size();
  Vector expected(D * action.size());
  for (Index k = 0; k < expected.size(); ++k) {
    expected[k] = variances[TensorBlocks::shared(context.group_of(k % D), action.group_of(k / D))] *
                  context.mean_squares()[k % D] * action.mean_squares()[k / D];
  }
  std::vector<Index> order(expected.size());
  std::iota(order.begin(), order.end(), Index{0});
  most = std::clamp<Index>((expected.array() > 0).count(), 1, most);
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

IVBANDIT_INLINE std::array<double, TensorBlocks::kKinds> TensorFeatures::by_kind(
    const AdaptiveFeatures& features, std::array<double, TensorBlocks::kKinds> usual, double smooth,
    double least_band) {
  std::array<double, TensorBlocks::kKinds> shares{};
  for (Index i = 0; i < features.size(); ++i)
    shares[features.group_of(i)] += features.mean_squares()[i];
  for (Index g = AdaptiveFeatures::kCoarse; g < TensorBlocks::kKinds; ++g)
    usual[g] = smooth * (shares[g] > 0 ? std::max(least_band / shares[g], 1.0) : 1);
  return usual;
}

}  // namespace ivbandit::detail
