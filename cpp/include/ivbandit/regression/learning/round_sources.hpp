// What the sums of live rounds say about the coefficients, under each kind of confounding.
//
//   y = level + phi(c, taken) beta + [ h gamma + psi eta + (sum_b p(b) phi(c, b)) delta ] + noise
//
// The bracket stands for E[e | c, z]. It is the same for all arms, so it leaves their gaps alone
// and takes the confounder out of the noise. The moments E[psi (y - f)] = 0 say where f ends and
// the bracket begins. With delta free, gaps are learnt from the policy's own draws only, which is
// valid whatever the bracket misses. The corrections eta and delta are left out until a test shows
// that they are needed.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/base/chi_square.hpp"
#include "ivbandit/evidence/round_sums.hpp"
#include "ivbandit/regression/model.hpp"
#include "ivbandit/regression/tuning.hpp"

namespace ivbandit::detail {

// Takes [phi, y], which stand at `first` in some matrix, to [theta, y].
inline Picks structural_part(const Coefficients& theta, Index first) {
  return Picks().none(theta.nuisance + 1).run(first, theta.features + 1);
}

// normal += weight r r', where r says that the mean of f is the mean of y, in standard units.
inline void add_level(const Coefficients& theta, const VectorIn& mean_phi, double mean_y,
                      double weight, Matrix& normal) {
  Vector row = Vector::Zero(theta.size() + 1);
  row.tail(theta.features + 2) << 1, mean_phi, mean_y;
  add_outer(row, row, normal, weight);
}

// The priors of gamma, and of eta and delta if the model is `corrected`.
inline std::vector<PriorGroup> nuisance_priors(const RoundFeatures& features, bool corrected) {
  std::vector<PriorGroup> groups;
  if (!features.noise.controls) return groups;
  Variance variance = kPriors.control_degree;
  for (const Index size : features.noise.controls->groups()) {
    groups.push_back({size, variance});
    variance.value = variance.usual *= kPriors.control_degree.usual;
  }
  if (corrected) {
    groups.push_back({features.blocks().duals, kPriors.correction});
    groups.push_back({features.blocks().expected, kPriors.correction});
  }
  return groups;
}

class RoundSources {
 public:
  // The sums must outlive this. units.deviation must be positive.
  RoundSources(const RoundSums& sums, const Coefficients& theta, const RewardUnits& units)
      : sums_(sums),
        blocks_(sums.features().blocks()),
        theta_(theta),
        units_(units),
        scatter_(sums.played().symmetric_scatter()) {
    if (sums.rounds() != sums.played().weight()) scatter_ *= sums.rounds() / sums.played().weight();
    scatter_.rightCols<1>() /= units.deviation;
    scatter_.bottomRows<1>() /= units.deviation;
  }

  void add_to(std::vector<Source>& sources) const {
    if (sums_.weighs_arms()) {
      sources.push_back(offered_moments());
    } else {
      sources.push_back(regression());
      sources.push_back(played_moments());
    }
  }

 private:
  double standard(double reward) const { return (reward - units_.centre) / units_.deviation; }

  Source regression() const {
    // It keeps a feature that was chosen once or twice from passing for a perfect instrument.
    constexpr double kInstrumentRidge = 0.1;
    const Index D = theta_.features;
    const Picks all = Picks().run(0, theta_.nuisance).none(1).run(blocks_.first_taken(), D + 1);
    Source source{picked(scatter_, all), {}, sums_.rounds() - 1, kPriors.regression_noise};
    if (blocks_.chosen > 0) {  // The arm chosen is the instrument for the arm taken.
      const Picks instruments = Picks().run(0, theta_.nuisance).run(blocks_.first_chosen(), D);
      source.squares = std::move(source.normal);
      source.normal = explained(scatter_, all, instruments, kInstrumentRidge);
    }
    return source;
  }

  // E[psi (y - f)] = 0, where psi includes a constant.
  Source played_moments() const {
    const Picks structural = structural_part(theta_, blocks_.first_taken());
    Source source{explained(scatter_, structural, Picks().run(blocks_.controls, blocks_.duals)),
                  picked(scatter_, structural), sums_.rounds() - 1, kPriors.moment_noise};
    const Vector& mean = sums_.played().mean();
    add_level(theta_, mean.segment(blocks_.first_taken(), theta_.features),
              standard(mean.tail<1>()[0]), sums_.rounds(), source.normal);
    return source;
  }

  // E[psi(z_a) (y_a - f(x_a))] = 0 holds for arms as they are offered, not as they are chosen.
  // Weights 1 / (K p) mend that, at a great cost in variance. So a regression m(x, z) fills in the
  // reward of every arm on offer, and the weights only carry its errors: doubly robust moments.
  Source offered_moments() const {
    const Index M = blocks_.duals;
    const Index D = theta_.features;
    const double n = sums_.rounds();
    const double inflation = sums_.variance_inflation();
    Model filling{{{M, kPriors.first_group}},
                  {{scatter_ / inflation, {}, n / inflation - 1, kPriors.weighted_noise}}};
    add_groups(sums_.features().primal->groups(), filling.groups);
    const Vector slopes = filling.maximise_evidence(kTuning.new_feature_steps).mean;
    const double misfit = filling.sources[0].noise.value;

    const Moments& offered = sums_.offered();
    const Moments& played = sums_.played();
    Matrix scatter = Matrix::Zero(M + D + 1, M + D + 1);
    scatter.topLeftCorner(M + D, M) = offered.scatter();
    mirror_lower(scatter);
    const Matrix unexplained = scatter.topLeftCorner(M, M + D) - scatter_.topLeftCorner(M, M + D);
    scatter.topRightCorner(M, 1) = scatter_.topRightCorner(M, 1) + product(unexplained, slopes);
    scatter.bottomLeftCorner(1, M) = scatter.topRightCorner(M, 1).transpose();
    const double mean_y =
        standard(played.mean()[M + D]) + slopes.dot(offered.mean() - played.mean().head(M + D));

    const Picks structural = structural_part(theta_, M);
    // The noise of a round's moment: var(y - f) / K, and the regression's, inflated by the weights.
    Source source{explained(scatter, structural, Picks().run(0, M)),
                  picked(scatter_, structural) / sums_.arms_a_round(), n - 1, kPriors.moment_noise};
    source.squares.bottomRightCorner<1, 1>()(0, 0) += n * misfit * inflation;
    add_level(theta_, offered.mean().tail(D), mean_y, n, source.normal);
    return source;
  }

  const RoundSums& sums_;
  Blocks blocks_;
  Coefficients theta_;
  RewardUnits units_;
  Matrix scatter_;  // Of the played rows, in standard units, with weights that sum to the rounds.
};

// The p-value of a score test of eta = delta = 0. `plain` is the model without them, and `fit` its
// posterior. `corrected` is the model with them.
inline double control_function_p_value(const Model& plain, const ModelFit& fit, Model corrected,
                                       const Blocks& blocks) {
  constexpr double kAbsorbed = 1e-8;  // A direction with less variance left is one that fit holds.
  constexpr double kNeverZero = 1e-300;
  for (Index s = 0; s < length(plain.sources); ++s)
    corrected.sources[s].noise = plain.sources[s].noise;
  const Matrix information = corrected.information();
  const Picks tested = Picks().run(blocks.controls, blocks.duals + blocks.expected);
  const Picks fitted = Picks().run(0, blocks.controls).run(blocks.first_chosen(), 1 + blocks.taken);
  const Matrix cross = picked(information, tested, fitted);
  const Vector score =
      picked(information, tested, Picks().run(corrected.size(), 1)) - product(cross, fit.mean);
  const Matrix own = picked(information, tested);
  const Vector unit = (own.diagonal().array() + kNeverZero).rsqrt();
  const Matrix variance = own - squares_of(product(cross, fit.root).transpose());
  const PivotedCholesky cholesky(unit.asDiagonal() * variance * unit.asDiagonal(),
                                 {own.rows(), 0, kAbsorbed});
  return chi_square_tail(cholesky.whiten(score.cwiseProduct(unit).transpose()).squaredNorm(),
                         cholesky.rank());
}

}  // namespace ivbandit::detail
