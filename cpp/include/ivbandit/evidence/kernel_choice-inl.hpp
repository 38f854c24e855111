#pragma once

#include "ivbandit/evidence/kernel_choice.hpp"
#include "ivbandit/evidence/points/tallies.hpp"
#include "ivbandit/kernels/carry.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE double share_left_out(const Landmarks& landmarks, const MatrixIn& X) {
  Matrix F(X.rows(), landmarks.size());
  landmarks.transform(X, F);
  const double left = landmarks.residuals(X, F).sum();
  return left > 0 ? left / (left + F.squaredNorm()) : 0;
}

IVBANDIT_INLINE bool KernelChoice::retuning_due(const FeaturesPtr& current,
                                                const KernelPoints& evidence) const {
  if (!current) return true;
  const bool tunable = grows()
                           ? !settings_.kernel
                           : current->map().depends_on_data() || tuned_at_ < kTuning.settled_rows;
  return tunable && evidence.rows() >= 2 * tuned_at_ && evidence.complete();
}

IVBANDIT_INLINE FeaturesPtr KernelChoice::first(const MatrixIn& X, Index context_columns) {
  if (!settings_.kernel) default_kernel_.rescale(X, context_columns);
  return grown(X.topRows(0), {});
}

IVBANDIT_INLINE FeaturesPtr KernelChoice::choose(const FeaturesPtr& current,
                                                 const KernelPoints& evidence,
                                                 const Posterior& posterior, bool retune,
                                                 const Execution& execution) {
  const Matrix points = sample(current, evidence);
  if (retune) tuned_at_ = evidence.rows();
  if (!settings_.kernel) default_kernel_.widen(evidence.used_columns(), points);
  if (retune && !settings_.kernel) {
    default_kernel_.rescale(points, context_columns_.value_or(default_kernel_.context_columns));
    if (auto problem = evidence.tuning_problem(posterior)) {
      tune_lengthscales(default_kernel_, problem->X, std::ref(problem->evidence),
                        kTuning.policy_length_steps, execution, problem->firmness);
    }
  }
  if (grows()) return grown(evidence.played(Tallies::kMostPoints), execution);
  if (is_fixed(current)) return shared({current->map(), current->groups(), points});
  return shared(settings_.kernel ? kernel_features(*settings_.kernel, RowMatrix(points),
                                                   settings_.rank, execution)
                                 : default_kernel_.features(points, settings_.rank, execution));
}

IVBANDIT_INLINE bool KernelChoice::lacks(const VectorIn& features, double residual) const {
  return residual > *settings_.admission_share * (residual + features.squaredNorm());
}

IVBANDIT_INLINE Matrix KernelChoice::sample(const FeaturesPtr& current,
                                            const KernelPoints& evidence) const {
  const Index count = grows()
                          ? Tallies::kMostPoints
                          : std::max(kTuning.played_rows_a_landmark * settings_.rank, kScaleRows);
  Matrix points = is_fixed(current)
                      ? evidence.offered(2 * kTuning.settled_rows)
                      : stacked(evidence.offered(kTuning.offered_rows), evidence.played(count));
  points = stacked(points, evidence.past(count / 2, points.cols()));
  if (evidence.complete()) return points;
  const Matrix anchors = anchors_of(current->map(), points.topRows(1));
  const Index room = landmark_candidates(settings_.rank);
  return stacked(spread_sample(RowMatrix(points), std::max(room - anchors.rows(), room / 2)),
                 anchors);
}

IVBANDIT_INLINE FeaturesPtr KernelChoice::grown(const MatrixIn& played,
                                                const Execution& execution) const {
  const Kernel kernel =
      settings_.kernel ? *settings_.kernel : default_kernel_.rbf(kTuning.optimist_shortening);
  const MatrixView no_rows(nullptr, 0, played.cols());
  if (!kernel.uses(Shape::kDelta) &&
      dimension(kernel, no_rows) <=
          static_cast<double>(kTuning.monomials_a_landmark * settings_.rank)) {
    return shared(Features(FeatureMap::exact(kernel, no_rows)));
  }
  Landmarks landmarks = admitted(kernel, played, execution);
  if (has_room(landmarks)) return shared(Features(FeatureMap(std::move(landmarks))));
  // So few landmarks could not follow a kernel that has been shortened.
  if (!settings_.kernel) landmarks = admitted(default_kernel_.rbf(1), played, execution);
  const Matrix candidates = spread_sample(RowMatrix(played), landmark_candidates(settings_.rank));
  Landmarks spread = choose_landmarks(landmarks.kernel, candidates,
                                      {settings_.rank, *settings_.admission_share}, execution);
  // Among many columns the points that are furthest apart are the rarest, and serve the rest worse.
  const bool is_better = share_left_out(spread, candidates) < share_left_out(landmarks, candidates);
  return shared(Features(FeatureMap(std::move(is_better ? spread : landmarks))));
}

IVBANDIT_INLINE Landmarks KernelChoice::admitted(const Kernel& kernel, const MatrixIn& played,
                                                 const Execution& execution) const {
  Landmarks landmarks{kernel, Matrix(0, played.cols()), {}};
  for (Index i = played.rows() - 1; i >= 0 && has_room(landmarks); --i) {
    execution.checkpoint();
    Matrix F(1, landmarks.size());
    landmarks.transform(played.middleRows(i, 1), F);
    const double residual = landmarks.residuals(played.middleRows(i, 1), F)[0];
    const Eigen::Map<const Vector> features(F.data(), F.size());
    if (lacks(features, residual)) landmarks.admit(played.middleRows(i, 1), features, residual);
  }
  return landmarks;
}

}  // namespace ivbandit::detail
