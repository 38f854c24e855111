// A regression under a link that takes its rows in any pieces, in bounded memory.
#pragma once

#include <utility>

#include "ivbandit/evidence/control/linked_regression.hpp"
#include "ivbandit/model/error_model.hpp"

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
  void add(const Sample& sample, const Execution& execution);

  // Adds what `grown` has had beyond `pilot`, of which it began as a copy.
  void add_growth(const LinkedStream& grown, const LinkedStream& pilot, const Execution& execution);

  // What more rows say, which changes nothing here, and adding that.
  Matrix information_of(const Sample& sample, const Execution& execution) const {
    Matrix all = information_;
    regression_.add(sample, all, execution);
    return all - information_;
  }
  void merge(const Matrix& information) {
    require(information.rows() == information_.rows(), "the sums are of other features");
    information_ += information;
  }

  void carry_to(FeaturesPtr features) {
    information_ = regression_.carried(information_, *features);
    regression_.features = std::move(features);
  }

  // Of all rows, those that wait included.
  Matrix information(const Execution& execution) const {
    return information_under(regression_, execution);
  }

  // The score, and its errors. `ridge` is the precision of the raw features' coefficients.
  std::pair<KernelFunction, ErrorModel> solve(std::optional<double> ridge,
                                              const Execution& execution) const;

 private:
  friend struct Stored<LinkedStream>;

  Matrix information_under(const LinkedRegression& regression, const Execution& execution) const;

  LinkedRegression regression_;
  Matrix information_;
  SampleStore waiting_;
};

}  // namespace ivbandit::detail
