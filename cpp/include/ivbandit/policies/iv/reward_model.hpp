// The default policy's model of rewards: one posterior from every source of evidence.
//
//   y = level + phi(c, taken) beta + [ h gamma + psi eta + (sum_b p(b) phi(c, b)) delta ] + noise
//
// The bracket stands for E[e | c, z]. It is the same for all arms, so it leaves their gaps alone
// and takes the confounder out of the noise. The moments E[psi (y - f)] = 0 say where f ends and
// the bracket begins. With delta free, gaps are learnt from the policy's own coin only, which is
// valid whatever the bracket misses; eta and delta are left out until a test shows that they are
// needed.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/base/chi_square.hpp"
#include "ivbandit/policies/iv/live_sums.hpp"
#include "ivbandit/regression/iv/moment_fit.hpp"

namespace ivbandit::detail {

// theta = [nuisance, level, beta], in standard units: y is (reward - centre) / deviation.
struct RewardFit {
  double centre = 0;
  double deviation = 0;  // 0 until two rewards differ; there is no posterior before that.
  Vector mean;
  Matrix root;   // Upper triangular, with covariance root root'.
  Vector prior;  // The prior variances of beta.
  Vector nuisance_centre;
  double noise = 1;    // What limits the precision of gaps, for each round.
  double freedom = 1;  // Of beta.
  double rounds = 0;
  double per_residual = 0;  // The prior variance of f for each unit of kernel that phi leaves out.
  GaussianModel variances;

  void serialize(Archive& archive) {
    archive(centre, deviation, mean, root, prior, nuisance_centre, noise, freedom, rounds,
            per_residual, variances);
    archive.check_shape(root, mean.size(), mean.size());
    archive.check(mean.size() == 0 || mean.size() == nuisance_centre.size() + 1 + prior.size());
  }
};

class RewardModel {
 public:
  // Either source may be null.
  RewardModel(const Basis& primal, const LiveSums* live, const Information* log)
      : primal_(primal), live_(live), log_(log), D_(primal.size()) {
    double rows = 0;
    double squares = 0;
    const auto pool = [&](double count, double mean, double variance) {
      rows += count;
      squares += count * variance;
      centre_ += (mean - centre_) * (count / rows);
    };
    if (log != nullptr) pool(log->rows, log->mean[D_], log->variance);
    if (live != nullptr) {
      const Moments& played = live->played();
      const Index y = played.size() - 1;
      pool(live->rounds(), played.mean()[y], played.scatter()(y, y) / played.weight());
      scatter_ = played.symmetric_scatter();
      if (live->rounds() != played.weight()) scatter_ *= live->rounds() / played.weight();
    }
    deviation_ = std::sqrt(squares / rows);
    if (deviation_ <= std::max(1e-14 * std::abs(centre_), 1e-140)) deviation_ = 0;
    if (live != nullptr && deviation_ > 0) {
      scatter_.rightCols<1>() /= deviation_;
      scatter_.bottomRows<1>() /= deviation_;
    }
  }

  // `doubting` brings in eta and delta. `earlier` supplies the variances to start from.
  RewardFit fit(bool doubting, const GaussianModel& earlier, Index steps,
                const Execution& execution) const {
    RewardFit result;
    result.centre = centre_;
    result.deviation = deviation_;
    if (deviation_ == 0) return result;
    Assembly assembly = assemble(doubting);
    GaussianModel& model = assembly.model;
    model.resume(earlier);
    Posterior posterior = model.maximise_evidence(steps, execution);
    result.mean = posterior.mean;
    result.prior = model.prior_precision().tail(D_).cwiseInverse();
    result.root = std::move(posterior.root);
    result.freedom = posterior.freedom.tail(length(primal_.groups)).sum();
    result.noise = model.sources.front().noise.value;
    result.rounds = (live_ != nullptr ? live_->rounds() : 0) + (log_ != nullptr ? log_->rows : 0);
    if (live_ != nullptr) result.nuisance_centre = live_->played().mean().head(assembly.nuisance);
    if (D_ > 0) {
      result.per_residual = model.groups.back().variance.value * std::pow(primal_.unit[D_ - 1], 2);
    }
    result.variances = model.variances();
    return result;
  }

  // The p-value of a score test of eta = delta = 0, at a fit that leaves them out.
  double trust(const RewardFit& trusting) const {
    if (deviation_ == 0) return 1;
    GaussianModel model = assemble(true).model;
    for (Index s = 0; s < length(model.sources); ++s) {
      model.sources[s].noise = trusting.variances.sources[s].noise;
    }
    const Matrix information = model.information();
    const Blocks& blocks = live_->blocks();
    const Picks tested = Picks().run(blocks.controls, blocks.duals + blocks.expected);
    const Picks fitted = Picks().run(0, blocks.controls).run(blocks.nuisance(), 1 + D_);
    const Matrix cross = picked(information, tested, fitted);
    const Vector score =
        picked(information, tested, Picks().run(model.size(), 1)) - product(cross, trusting.mean);
    const Matrix own = picked(information, tested);
    const Vector unit = (own.diagonal().array() + 1e-300).rsqrt();
    const Matrix variance = own - squares_of(product(cross, trusting.root).transpose());
    const PivotedCholesky cholesky(unit.asDiagonal() * variance * unit.asDiagonal(),
                                   {own.rows(), 0, 1e-8});
    return chi_square_tail(cholesky.whiten(score.cwiseProduct(unit).transpose()).squaredNorm(),
                           cholesky.rank());
  }

 private:
  struct Assembly {
    GaussianModel model;
    Index nuisance = 0;

    // Takes [phi, y] at `first` in some matrix to [theta, y].
    Picks structural(Index first, Index D) const {
      return Picks().none(nuisance + 1).run(first, D + 1);
    }
  };

  Assembly assemble(bool doubting) const {
    Assembly assembly;
    std::vector<PriorGroup>& groups = assembly.model.groups;
    if (live_ != nullptr && live_->roles().confounded_context) {
      double usual = 0.03;
      for (const Index size : live_->control_groups()) {
        groups.push_back({size, {usual, usual, 0.5}});
        usual *= 0.03;
      }
      if (doubting) {
        groups.push_back({live_->blocks().duals, {0.1, 0.01, 0.5}});
        groups.push_back({live_->blocks().expected, {0.1, 0.01, 0.5}});
      }
      assembly.nuisance = assembly.model.size();
    }
    groups.push_back({1, Variance::exactly(1e10)});
    add_groups(primal_.groups, groups);
    if (live_ != nullptr && live_->roles().confounded_arms) {
      add_offered_arms(assembly);
    } else if (live_ != nullptr) {
      add_played_rounds(assembly);
    }
    if (log_ != nullptr) add_log(assembly);
    return assembly;
  }

  // normal += weight r r', where r says that the mean of f is the mean of y.
  void add_level(const Assembly& assembly, const VectorIn& mean_phi, double mean_y, double weight,
                 Matrix& normal) const {
    Vector row = Vector::Zero(normal.rows());
    row[assembly.nuisance] = 1;
    row.segment(assembly.nuisance + 1, D_) = mean_phi;
    row.tail<1>()[0] = (mean_y - centre_) / deviation_;
    add_outer(row, row, normal, weight);
  }

  void add_played_rounds(Assembly& assembly) const {
    const Blocks& blocks = live_->blocks();
    const double n = live_->rounds();
    const Picks all = Picks().run(0, assembly.nuisance).none(1).run(blocks.first_taken(), D_ + 1);
    const Variance noise{0.1, 0.02, 0.3};
    Source outcomes{picked(scatter_, all), {}, n - 1, noise};
    if (blocks.chosen > 0) {  // The arm chosen is the instrument for the arm taken.
      outcomes.squares = std::move(outcomes.normal);
      outcomes.normal = explained(
          scatter_, all, Picks().run(0, assembly.nuisance).run(blocks.nuisance(), D_), 0.1);
    }
    assembly.model.sources.push_back(std::move(outcomes));

    const Picks structural = assembly.structural(blocks.first_taken(), D_);
    Source moments{explained(scatter_, structural, Picks().run(blocks.controls, blocks.duals)),
                   picked(scatter_, structural),
                   n - 1,
                   {1, 1, 1.0}};
    const Vector& mean = live_->played().mean();
    add_level(assembly, mean.segment(blocks.first_taken(), D_), mean.tail<1>()[0], n,
              moments.normal);
    assembly.model.sources.push_back(std::move(moments));
  }

  // E[psi(z_a) (y_a - f(x_a))] = 0 holds for arms as they are offered, not as they are chosen.
  // Weights 1 / (K p) mend that, at a great cost in variance. So a regression m(x, z) fills in the
  // reward of every arm on offer, and the weights only carry its errors: doubly robust moments.
  void add_offered_arms(Assembly& assembly) const {
    const Index M = live_->blocks().duals;
    const double n = live_->rounds();
    const double inflation = live_->squared_weights() / n;
    GaussianModel regression{
        {{M, {}}}, {{scatter_ / inflation, {}, n / inflation - 1, {0.1, 0.1, 0.3}}}, 1};
    add_groups(primal_.groups, regression.groups);
    const Vector slopes = regression.maximise_evidence(3).mean;
    const double misfit = regression.sources[0].noise.value;

    const Moments& offered = live_->offered();
    const Moments& played = live_->played();
    Matrix scatter = Matrix::Zero(M + D_ + 1, M + D_ + 1);
    scatter.topLeftCorner(M + D_, M) = offered.scatter();
    mirror_lower(scatter);
    const Matrix unexplained = scatter.topLeftCorner(M, M + D_) - scatter_.topLeftCorner(M, M + D_);
    scatter.topRightCorner(M, 1) = scatter_.topRightCorner(M, 1) + product(unexplained, slopes);
    scatter.bottomLeftCorner(1, M) = scatter.topRightCorner(M, 1).transpose();
    const double mean_y = played.mean()[M + D_] +
                          deviation_ * slopes.dot(offered.mean() - played.mean().head(M + D_));

    const Picks structural = assembly.structural(M, D_);
    // The noise of a round's moment: var(y - f) / K, and the regression's, inflated by the weights.
    Source moments{explained(scatter, structural, Picks().run(0, M)),
                   picked(scatter_, structural) / live_->arms_a_round(),
                   n - 1,
                   {1, 1, 1}};
    moments.squares.bottomRightCorner<1, 1>()(0, 0) += n * misfit * inflation;
    add_level(assembly, offered.mean().tail(D_), mean_y, n, moments.normal);
    assembly.model.sources.push_back(std::move(moments));
  }

  void add_log(Assembly& assembly) const {
    Vector unit(D_ + 1);
    unit << deviation_ * primal_.unit,
        1;  // The log's likelihood is in raw beta, and y's factor is -1.
    Source source{
        picked(unit.asDiagonal() * log_->normal * unit.asDiagonal(), assembly.structural(0, D_)),
        {},
        0,
        Variance::exactly(1)};
    add_level(assembly, (log_->mean.head(D_) - primal_.centre).cwiseProduct(primal_.unit),
              log_->mean[D_], log_->level_precision * deviation_ * deviation_, source.normal);
    assembly.model.sources.push_back(std::move(source));
  }

  const Basis& primal_;
  const LiveSums* live_;
  const Information* log_;
  Index D_;
  double centre_ = 0;
  double deviation_ = 0;
  Matrix scatter_;  // Of the live rows, in standard units, with weights that sum to the rounds.
};

}  // namespace ivbandit::detail
