// Evidence that is not one fixed quadratic form. The solver has it expanded at some point, and
// moves that point by Newton's steps.
#pragma once

#include <optional>

#include "ivbandit/base/steps.hpp"
#include "ivbandit/model/model.hpp"

namespace ivbandit::detail {

// From the point of an expansion to the fit that it led to.
struct Move {
  double length = 0;     // Squared, in standard errors.
  double tolerance = 0;  // A length up to this leaves the point as good as at the mode.
  double longest = 0;    // The largest change of a score, or 0 if any change is safe.
};

class Expansion {
 public:
  struct Limits {
    Index least_passes = 1;
    Index most_passes = 1;
    double longest_move = kInfinity;  // Of a score in one step. A link punishes a longer one.
  };

  virtual ~Expansion() = default;

  virtual Limits limits() const = 0;

  // Plans the steps that write its sources into the model. If the point has not moved to speak of,
  // the last weights still hold.
  virtual void plan(Model& model, bool has_moved, Steps& steps) = 0;

  // It may add to the fit's tallies, for coefficients that it fits by itself.
  virtual Move measure(const Model& model, ModelFit& fit) = 0;

  // What the fit minimises, after this share of the move. Empty if only its slope is known.
  virtual std::optional<double> loss(double /*share*/) const { return {}; }

  // Comes after each step of the model's variances.
  virtual void follow_variances(Model& /*model*/, const ModelFit& /*fit*/) {}

  // Moves the point by this share of the move.
  virtual void advance(double share) = 0;
};

}  // namespace ivbandit::detail
