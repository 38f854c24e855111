// A regression under a link that takes its rows in any pieces, in bounded memory.
#pragma once

#include <utility>

#include "ivbandit/regression/control/linked_regression.hpp"
#include "ivbandit/regression/error_model.hpp"

namespace ivbandit::detail {

// Each part of the rows has its own first stage, so small pieces wait until they make a part.
class LinkedStream {
 public:
  LinkedStream() = default;
  LinkedStream(LinkedRegression regression, const Sample& first, const Execution& execution)
      : regression_(std::move(regression)),
        information_(regression_.no_information()),
        waiting_(first.X.cols(), first.Z.cols()) {
    regression_.add(first, information_, execution);
  }

  const LinkedRegression& regression() const { return regression_; }

  // Nothing changes if it throws.
  void add(const Sample& sample, const Execution& execution) {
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

  // Adds what `grown` has had beyond `pilot`, of which it began as a copy.
  void add_growth(const LinkedStream& grown, const LinkedStream& pilot,
                  const Execution& execution) {
    require(pilot.waiting_.size() == 0, "the pilot must have come in one piece");
    add(grown.waiting_.view(), execution);
    information_ += grown.information_ - pilot.information_;
  }

  // The score, and its errors. `ridge` is the precision of the raw features' coefficients.
  std::pair<KernelFunction, ErrorModel> solve(std::optional<double> ridge,
                                              const Execution& execution) const {
    constexpr Index kLeastRows = 64;  // Fewer could not fit a first stage, and go on waiting.
    const Features& features = *regression_.features;
    const Index D = features.size();
    LinkedRegression regression = regression_;
    if (ridge && D > 0) regression.ridge = *ridge * std::pow(features.unit()[0], 2);
    Matrix information = information_;
    if (waiting_.size() >= kLeastRows) regression.add(waiting_.view(), information, execution);
    Model model = regression.model(information);
    const ModelFit found = model.maximise_evidence(kTuning.second_stage_steps, execution);
    Vector to_raw(1 + D);
    to_raw << 1, features.unit();
    const Vector beta = to_raw.cwiseProduct(found.mean).tail(D);
    return {{features.map(), beta, found.mean(0, 0) - beta.dot(features.centre())},
            {features.map(), features.centre(),
             to_raw.asDiagonal() * times_own_transpose(found.root) * to_raw.asDiagonal(),
             model.groups.back().variance.value * features.residual_unit()}};
  }

 private:
  friend struct Stored<LinkedStream>;

  LinkedRegression regression_;
  Matrix information_;
  SampleStore waiting_;
};

}  // namespace ivbandit::detail
