// The moments of dual IV for a stream of rows: the solver, its features and its sums.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/evidence/iv/design.hpp"
#include "ivbandit/evidence/iv/solvers.hpp"
#include "ivbandit/model/error_model.hpp"

namespace ivbandit::detail {

struct MomentSettings : IVSettings {
  Solver solver = Solver::kAuto;
  std::optional<Index> rank;  // The most landmarks of a low-rank map.
};

// `kept` is always all the rows behind the sums, or a fair share of them.
struct MomentEvidence {
  Solver solver = Solver::kAuto;
  Design design;
  std::optional<FeatureSolver> sums;  // The dense solver has none.

  static MomentEvidence of(const MomentSettings& settings, const Sample& all, bool separable,
                           const Execution& execution);

  bool depends_on_data() const {
    return sums->primal().depends_on_data() || sums->dual().depends_on_data();
  }

  // Whether exact features of f outnumber the moments, so that only a penalty can settle it.
  bool lacks_moments() const {
    return sums && !depends_on_data() && sums->primal().size() > sums->dual().size();
  }

  std::pair<KernelFunction, Lambdas> solve(const MomentSettings& settings, const Sample& kept,
                                           const Execution& execution) const;
  ErrorModel error_model(const MomentSettings& settings, const Sample& kept,
                         const Execution& execution) const;

 private:
  // Tuning works on features. Those of every row make it the dense fit.
  static Index tuned_rank(const MomentSettings& settings, const Sample& all);
};

}  // namespace ivbandit::detail
