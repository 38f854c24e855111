// What the sums of live rounds say about the coefficients, under each kind of confounding.
//
//   y = level + phi(c, taken) beta + [ h gamma + psi eta + (sum_b p(b) phi(c, b)) delta ] + noise
//
// The bracket stands for E[e | c, z]. It is the same for all arms, so it leaves their gaps alone
// and takes the confounder out of the noise. The moments E[psi (y - f)] = 0 say where f ends and
// the bracket begins. With delta free, gaps are learnt from the policy's own draws only, which is
// valid whatever the bracket misses. The corrections eta and delta are left out until a test shows
// that they are needed.
//
// Where each arm has its own confounder, it acts through v = phi - Pi psi, what the arm's
// instrument does not explain of its features. The first stage Pi is fitted to all arms on offer,
// and
//
//   y = level + phi beta + [ v gamma + psi eta ] + noise
//
// is fitted to those played. A choice that rests on (x, z) does not bias that regression, so it
// needs no weights. eta stands for the first stage's own error.
#pragma once

#include <vector>

#include "ivbandit/evidence/evidence.hpp"
#include "ivbandit/evidence/rounds/round_sums.hpp"
#include "ivbandit/model/model.hpp"

namespace ivbandit::detail {

// Takes [phi, y], which stand at `first` in some matrix, to [theta, y].
inline Picks structural_part(const Coefficients& theta, Index first) {
  return Picks().none(theta.nuisance + 1).run(first, theta.features + 1);
}

// normal += weight r r', where r says that the mean of f is the mean of y, in standard units.
void add_level(const Coefficients& theta, const VectorIn& mean_phi, double mean_y, double weight,
               Matrix& normal);

// The features that v is made of: all but the landmarks, if there are others.
inline std::vector<Index> controlled_groups(const Features& primal) {
  std::vector<Index> groups = primal.groups();
  if (groups.size() > 1) groups.pop_back();
  return groups;
}

// Appends the blocks of gamma, and of eta and delta if the model is `corrected`.
void append_nuisance(const RoundSums& sums, bool corrected, Model& model);

class RoundSources {
 public:
  // The sums must outlive this. units.deviation must be positive.
  RoundSources(const RoundSums& sums, const Coefficients& theta, const RewardUnits& units);
  void add_to(std::vector<Source>& sources, Regressor regressor) const;

 private:
  double standard(double reward) const { return (reward - units_.centre) / units_.deviation; }

  // Takes [phi, y] to [theta, y], with the nuisance features that `before` has.
  Picks with_primal(Picks before, Index first) const {
    return before.none(1).run(first, theta_.features).run(parts_.size() - 1, 1);
  }

  // `first` is where phi stands in the rows.
  Source regression(Index first) const;

  // E[psi (y - f)] = 0, where psi includes a constant.
  Source played_moments(Index first) const;

  // From a row [psi, phi, y] to [v, whitened psi, 0, phi, y]: (M + D + 1, theta's size + 1).
  Matrix control_map() const;

  // Over the arms on offer the bracket has the mean 0, which tells it from the level.
  Source controlled_regression() const;

  const RoundSums& sums_;
  RowParts parts_;
  Coefficients theta_;
  RewardUnits units_;
  Matrix scatter_;  // Of the played rows, in standard units, with weights that sum to the rounds.
};

// The p-value of a score test of eta = delta = 0. `plain` is the model without them, and `fit` its
// posterior. `corrected` is the model with them.
double control_function_p_value(const Model& plain, const ModelFit& fit, Model corrected,
                                const RowParts& parts);

}  // namespace ivbandit::detail
