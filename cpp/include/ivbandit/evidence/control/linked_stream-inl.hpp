#pragma once

#include "ivbandit/evidence/control/control_tuning.hpp"
#include "ivbandit/evidence/control/linked_stream.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void LinkedStream::add(const Sample& sample, const Execution& execution) {
  waiting_.view().require_same_columns(sample);
  if (waiting_.size() + sample.size() < KeptRows::kCap) {
    for (Index i = 0; i < sample.size(); ++i) waiting_.add(sample, i);
    return;
  }
  SampleStore store(sample.X.cols(), sample.Z.cols());
  Matrix information = information_;
  regression_.add(joined(waiting_.view(), sample, store), information, execution);
  information_ = std::move(information);
  waiting_.clear();
}

IVBANDIT_INLINE void LinkedStream::add_growth(const LinkedStream& grown, const LinkedStream& pilot,
                                              const Execution& execution) {
  require(pilot.waiting_.size() == 0, "the pilot must have come in one piece");
  add(grown.waiting_.view(), execution);
  information_ += grown.information_ - pilot.information_;
}

IVBANDIT_INLINE Matrix LinkedStream::information_under(const LinkedRegression& regression,
                                                       const Execution& execution) const {
  Matrix result = information_;
  if (waiting_.size() >= kControlTuning.least_rows)
    regression.add(waiting_.view(), result, execution);
  return result;
}

IVBANDIT_INLINE std::pair<KernelFunction, ErrorModel> LinkedStream::solve(
    std::optional<double> ridge, const Execution& execution) const {
  const Features& features = *regression_.features;
  const Index D = features.size();
  LinkedRegression regression = regression_;
  if (ridge && D > 0) regression.ridge = *ridge * std::pow(features.unit()[0], 2);
  Model model = regression.model(information_under(regression, execution));
  const ModelFit found = detail::solve(model, {kTuning.second_stage_steps}, execution);
  Vector to_raw(1 + D);
  to_raw << 1, features.unit();
  const Vector beta = to_raw.cwiseProduct(found.mean).tail(D);
  return {{features.map(), beta, found.mean(0, 0) - beta.dot(features.centre())},
          {features.map(), features.centre(),
           to_raw.asDiagonal() * times_own_transpose(found.root) * to_raw.asDiagonal(),
           model.blocks.back().variance.value * features.residual_unit()}};
}

}  // namespace ivbandit::detail
