// How a fit with no given settings reads its columns.
//
// A skewed treatment is read on the scale where the instruments add to it. Many controls, among
// which a kernel could not find the few that bend, get company: what they add nonlinearly to the
// outcome and to each treatment, as further controls.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ivbandit/evidence/control/linked_regression.hpp"
#include "ivbandit/model/additive_regression.hpp"

namespace ivbandit::detail {

// What the first stage of a sample shows.
struct InstrumentSurvey {
  static constexpr Index kMostRows = 4 * KeptRows::kCap;

  ColumnRoles roles;
  std::vector<Warp> warps;  // Of the treatments. Empty if there are too many to survey.
  bool identifies = true;   // Whether the instruments move each treatment on its own.
  // Whether a few values of the instruments must reveal a curve in a continuous treatment.
  bool coarse = false;

  InstrumentSurvey(const Sample& rows, const Execution& execution);
};

class InputMap {
 public:
  // A sample with its columns mapped. It borrows the rest from the original.
  struct Mapped {
    Sample given;
    std::optional<RowMatrix> X, Z;

    Sample view() const {
      return {X ? MatrixView(*X) : given.X, given.y, Z ? MatrixView(*Z) : given.Z,
              given.sample_weight};
    }
  };

  InputMap() = default;

  InputMap(const Sample& rows, const InstrumentSurvey& survey, const Execution& execution);

  Index added_columns() const { return summary_ ? summary_->targets() : 0; }

  Mapped operator()(const Sample& sample) const;
  Mapped operator()(MatrixView X) const { return (*this)(Sample{X, {}, {}, {}}); }

  // The added columns bring f(X) the errors  loadings N(0, I).
  Matrix loadings(MatrixView X) const;

 private:
  friend struct Stored<InputMap>;

  RowMatrix controls_of(MatrixView X) const;
  RowMatrix warped(MatrixView X) const;

  std::map<Index, Warp> warps_;
  std::vector<Index> controls_;
  std::optional<AdditiveRegression> summary_;
};

}  // namespace ivbandit::detail
