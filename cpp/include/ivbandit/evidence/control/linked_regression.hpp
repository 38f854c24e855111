// A control function on the features of a kernel, for rewards under a link.
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/data/sample.hpp"
#include "ivbandit/evidence/control/control_function.hpp"
#include "ivbandit/kernels/features.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

// The columns of X that Z repeats are controls, and the others treatments. The rest of Z are
// instruments.
struct ColumnRoles {
  std::vector<Index> treatments, controls, instruments;

  explicit ColumnRoles(const Sample& sample);
  FirstStageRows first_stage(const Sample& sample) const;
};

// Inputs of f with their rewards, which are the first rows of the first stage.
struct LinkedRows {
  Matrix X;
  Vector y, weights;
  FirstStageRows first_stage;

  static LinkedRows of(const Sample& sample) {
    return {sample.X.matrix(), sample.y.vector(), sample.weight_vector(),
            ColumnRoles(sample).first_stage(sample)};
  }

  // A residual stands for the hidden variable only if its treatment is continuous.
  bool can_be_controlled() const;
};

// Its coefficients are [level, beta]. Information is over those and the target.
struct LinkedRegression {
  FeaturesPtr features;
  Response response;
  std::optional<double> ridge;  // The precision of beta, if it is not to be learnt.

  // The link is the family's, if there is one. Otherwise it is the logit for purchases, and the
  // logarithm for amounts that it fits clearly better. Empty stands for the identity.
  static std::optional<LinkedRegression> choose(const FeaturesPtr& features, const LinkedRows& rows,
                                                const RewardSigns& signs,
                                                const std::optional<FamilyKind>& family,
                                                const Execution& execution,
                                                double least_lead = kClearLead);

  Matrix no_information() const { return zeros(features->size() + 2, features->size() + 2); }

  // What the rows say. `known` helps to find the mode at which that is taken.
  Matrix information(const LinkedRows& rows, const Matrix& known, const Execution& execution) const;

  // known += what the sample says, in parts that bound the memory.
  void add(const Sample& sample, Matrix& known, const Execution& execution) const;
  Model model(const Matrix& information) const;

  // The same information over other features.
  Matrix carried(const Matrix& information, const Features& next) const;

 private:
  ControlledRows in_features(const LinkedRows& rows, const Execution& execution) const;

  double lead_of_logarithm(const LinkedRows& rows, const Execution& execution) const {
    const ControlledRows controlled = in_features(rows, execution);
    return ControlFunction(controlled, rows.first_stage, execution)
        .lead_of_logarithm(model(no_information()), ControlFunction::Rival::kMoments);
  }
};

}  // namespace ivbandit::detail
