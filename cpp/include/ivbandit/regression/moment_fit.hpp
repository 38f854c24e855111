// Solves dual IV from its sums, with whatever is left to tune, and says how sure the answer is.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/regression/design.hpp"
#include "ivbandit/regression/error_model.hpp"
#include "ivbandit/regression/jackknife.hpp"

namespace ivbandit::detail {

// What some data say about f, whatever the prior: a Gaussian likelihood in raw units.
struct Information {
  Matrix normal;  // Over centred [phi, y], and already divided by the noise.
  Vector mean;    // Of [phi, y].
  double level_precision = 0;
  double rows = 0;
  double variance = 0;  // Of y.

  void serialize(Archive& archive) {
    archive(normal, mean, level_precision, rows, variance);
    archive.check_shape(normal, mean.size(), mean.size());
  }
};

// `kept` holds all the rows behind the sums, or a fair share of them. The three must outlive this.
class MomentFit {
 public:
  MomentFit(const FeatureSolver& sums, const Sample& kept, const IVSettings& settings,
            const Design& design, const Execution& execution)
      : sums_(sums),
        kept_(kept),
        execution_(execution),
        D_(sums.primal().size()),
        n_(sums.weight()),
        lambda_dual_(settings.lambda_dual.value_or(design.first_stage.ridge / n_)),
        whitening_(sums.moments(), sums.dual().size(), lambda_dual_, execution,
                   !settings.lambda_dual || !settings.lambda_primal),
        cross_(whitening_.cross(sums.moments(), execution)),
        mean_(sums.moments().mean().tail(cross_.rows())) {
    const Index m = cross_.cols() - 1;
    corrected_ = {cross_.bottomRightCorner(D_ + 1, m).transpose(), Matrix::Identity(m, m), {}};
    if (!settings.lambda_dual) jackknife();
    if (settings.lambda_primal) {
      solve_with_ridge(*settings.lambda_primal);
    } else {
      solve_with_evidence(design.primal, settings.uses_leftovers());
    }
  }

  KernelFunction function() const {
    return {sums_.primal(), beta_, level_ - beta_.dot(mean_.tail(D_ + 1).head(D_))};
  }
  double lambda_dual() const { return lambda_dual_; }
  double lambda_primal() const { return lambda_primal_; }
  const Information& information() const { return information_; }

  // A sandwich: the sum over rows of the square of each one's influence on [level, beta], plus
  // what the prior leaves open. It holds under unequal noise.
  ErrorModel error_model() const {
    Matrix covariance = Matrix::Zero(1 + D_, 1 + D_);
    Vector own_sum = Vector::Zero(1 + D_);
    double own_weight = 0;
    double squared_errors = 0;
    each_block([&](const Block& block) {
      const auto phi_and_y = block.centred.rightCols(D_ + 1);
      const Vector errors = (phi_and_y.col(D_) - product(phi_and_y.leftCols(D_), beta_)).array() +
                            (mean_.tail<1>()[0] - level_);
      Matrix influence = Matrix::Zero(errors.size(), 1 + D_);
      add_product_transposed(block.q, by_moments_, influence);
      if (by_own_.size() > 0) {
        Matrix own = Matrix::Zero(errors.size(), 1 + D_);
        add_product_transposed(block.left.rightCols(D_ + 1).leftCols(D_), by_own_, own);
        own = block.own_share.asDiagonal() * own;
        influence -= own;
        own_sum += inner_products(own, block.weights.cwiseProduct(errors)) / n_;
        own_weight += block.weights.dot(block.own_share);
      }
      influence = (errors / n_).asDiagonal() * influence;
      if (by_leftovers_.size() > 0) {
        const auto left = block.left.leftCols(leftover_slopes_.size());
        const Vector misfit = block.left.rightCols<1>() - product(left, leftover_slopes_);
        add_product_transposed(misfit.asDiagonal() * left, by_leftovers_, influence);
      }
      add_lower_products(block.weights.cwiseSqrt().asDiagonal() * influence, covariance);
      squared_errors += block.weights.dot(errors.cwiseAbs2());
    });
    mirror_lower(covariance);
    // With many dual features, pairs of rows add a variance of their own (Bekker's term).
    if (own_weight > 0) add_outer(own_sum, own_sum, covariance, 1 / own_weight);
    const double spare = std::max(n_ - freedom_, 1.0);
    const double prior_scale = prior_by_noise_ ? squared_errors / spare : 1;
    return {sums_.primal(), mean_.tail(D_ + 1).head(D_),
            covariance * (n_ / spare) + prior_scale * prior_part_, prior_scale * per_residual_};
  }

 private:
  // Some kept rows, seen through the first stage.
  struct Block {
    Vector weights;    // Scaled up to stand for all rows.
    Matrix q;          // Whitened dual features.
    Matrix centred;    // [controls, phi, y] less their means,
    Matrix left;       // and less their first-stage fit.
    Vector own_share;  // A row's leverage, over the share of its variance that its residual keeps.
  };

  template <typename Visit>
  void each_block(const Visit& visit) const {
    const double scale_up = n_ / std::max(kept_.total_weight(), 1e-300);
    const Index m = cross_.cols() - 1;
    const Matrix dual_squares = whitening_.squares(sums_.moments());
    for_blocks(kept_.size(), kBlockRows, [&](Index first, Index count) {
      execution_.checkpoint();
      const Sample rows = kept_.segment(first, count);
      Matrix all(count, sums_.moments().size());
      sums_.write_rows(rows, all);
      Block block;
      block.weights = scale_up * rows.weight_vector();
      block.q = whitening_(all.leftCols(sums_.dual().size()));
      block.centred = all.rightCols(mean_.size()).rowwise() - mean_.transpose();
      block.left = block.centred;
      add_product_transposed(block.q.rightCols(m), cross_.rightCols(m), block.left, -1);
      // With P the first stage's hat matrix, a residual's variance is (1 - 2 P_ii + (P^2)_ii) times
      // the noise's.
      const auto varying = block.q.rightCols(m);
      const Eigen::ArrayXd leverage = varying.rowwise().squaredNorm() / n_;
      const Eigen::ArrayXd twice =
          product(varying, dual_squares).cwiseProduct(varying).rowwise().sum() / n_;
      block.own_share = leverage / (1 - 2 * leverage + twice).max(1e-4);
      visit(block);
    });
  }

  void jackknife() {
    Matrix own = Matrix::Zero(D_ + 1, D_ + 1);
    each_block([&](const Block& block) {
      const Vector roots = (block.weights.cwiseProduct(block.own_share) / n_).cwiseSqrt();
      add_lower_products(roots.asDiagonal() * block.left.rightCols(D_ + 1), own);
    });
    mirror_lower(own);
    // Exact features may come in any units. Landmark features are in those of the prior already.
    Vector unit = Vector::Ones(D_ + 1);
    Vector variances = sums_.moments().scatter().diagonal().tail(D_ + 1).head(D_) / n_;
    if (const auto& landmarks = sums_.primal().landmarks()) {
      variances.tail(landmarks->size()).setConstant(variances.tail(landmarks->size()).sum());
    }
    unit.head(D_) = (variances.array() > 0).select(variances.array().rsqrt(), 1);
    corrected_ = remove_own_terms(corrected_.Ab * unit.asDiagonal(),
                                  unit.asDiagonal() * own * unit.asDiagonal());
    corrected_.Ab = corrected_.Ab * unit.cwiseInverse().asDiagonal();
    corrected_.of_own = corrected_.of_own * unit.head(D_).asDiagonal();
  }

  // gain: (1 + D, 1 + corrected moments) takes the level's moment and the rest to [level, beta].
  void set_gain(const Matrix& gain) {
    const auto rest = gain.rightCols(gain.cols() - 1);
    by_moments_ = side_by_side(gain.col(0), product(rest, corrected_.of_moments));
    if (corrected_.of_own.size() > 0) by_own_ = product(rest, corrected_.of_own);
  }

  void solve_with_ridge(double lambda) {
    Matrix Ab(1 + corrected_.Ab.rows(), D_ + 1);
    Ab << cross_.col(0).tail(D_ + 1).transpose(), corrected_.Ab;
    const Matrix gain =
        solve_ridge(Ab.leftCols(D_), Matrix::Identity(Ab.rows(), Ab.rows()), lambda, execution_);
    Matrix lift(1 + D_, D_);  // From beta to [level, beta].
    lift << mean_.tail(D_ + 1).head(D_).transpose(), Matrix::Identity(D_, D_);
    beta_ = product(gain, Ab.col(D_));
    level_ = lift.row(0).dot(beta_);
    lambda_primal_ = lambda;
    set_gain(product(lift, gain));
    const Matrix resolved = product(gain, Ab.leftCols(D_));
    freedom_ = resolved.trace();
    // The ridge acts as the prior N(0, noise / (n lambda)).
    prior_by_noise_ = true;
    per_residual_ = lambda > 0 ? 1 / (n_ * lambda) : 0;
    prior_part_ = per_residual_ * squares_of((lift - product(lift, resolved)).transpose());
  }

  void solve_with_evidence(const Basis& basis, bool use_leftovers) {
    const Index all = mean_.size();
    const Matrix scatter = sums_.moments().symmetric_scatter().bottomRightCorner(all, all);
    const double variance = scatter(all - 1, all - 1) / n_;
    const double deviation = variance > 0 ? std::sqrt(variance) : 1;
    Vector unit = Vector::Ones(all);  // To standard units.
    unit.tail(D_ + 1) << basis.unit, 1 / deviation;
    const Matrix squares = unit.asDiagonal() * scatter * unit.asDiagonal();
    const Matrix moments =
        std::sqrt(n_) * cross_.rightCols(cross_.cols() - 1).transpose() * unit.asDiagonal();
    SecondStage stage{std::sqrt(n_) * corrected_.Ab * unit.tail(D_ + 1).asDiagonal(),
                      squares.bottomRightCorner(D_ + 1, D_ + 1),
                      {},
                      n_,
                      std::min(static_cast<double>(moments.rows()), n_ / 2)};
    if (use_leftovers) stage.leftovers = squares - squares_of(moments);
    GaussianModel model = stage.model(basis.groups);
    if (!basis.map.landmarks()) {
      // From a narrow start the evidence would never discover a feature in small units.
      const double least = least_positive(stage.squares.diagonal().head(D_) / n_);
      model.groups.back().variance.value = std::clamp(1 / least, 1.0, 1e18);
    }
    const Posterior fit = model.maximise_evidence(20, execution_);
    const double noise = model.sources[0].noise.value;
    const Vector to_raw = deviation * basis.unit;
    beta_ = to_raw.cwiseProduct(fit.mean.bottomRows(D_));
    level_ = mean_[all - 1];
    freedom_ = 1 + fit.freedom.tail(length(basis.groups)).sum();
    const double last_variance = model.groups.back().variance.value;
    per_residual_ = D_ == 0 ? 0 : last_variance * std::pow(to_raw[D_ - 1], 2);
    lambda_primal_ = D_ == 0 ? 0 : noise * deviation * deviation / (n_ * per_residual_);

    // (P, 1 + D): the covariance of theta with [level, beta], the latter in raw units.
    const Matrix linked =
        side_by_side(Vector::Zero(model.size()),
                     times_own_transpose(fit.root).rightCols(D_) * to_raw.asDiagonal());
    const Matrix pull = product(stage.Ab.leftCols(D_), linked.bottomRows(D_)).transpose();
    set_gain(side_by_side(Vector::Unit(1 + D_, 0), pull * (std::sqrt(n_) / (deviation * noise))));
    prior_part_ = squares_of(model.prior_precision().cwiseSqrt().asDiagonal() * linked);
    if (use_leftovers) {
      const auto to_standard = unit.head(all - 1).asDiagonal();
      leftover_slopes_ = deviation * (to_standard * stage.leftover_part(fit.mean));
      by_leftovers_ = stage.leftover_part(linked).transpose() * to_standard;
      by_leftovers_ /= deviation * model.sources[1].noise.value;
    }
    const auto to_raw_sums = unit.tail(D_ + 1).cwiseInverse().eval();
    information_ = {to_raw_sums.asDiagonal() * marginal_information(model, stage.nuisance()) *
                        to_raw_sums.asDiagonal(),
                    mean_.tail(D_ + 1), n_ / (noise * deviation * deviation), n_, variance};
  }

  // The model's information with its first `nuisance` coefficients integrated out.
  static Matrix marginal_information(const GaussianModel& model, Index nuisance) {
    Matrix total = model.information();
    total.diagonal().head(nuisance) += model.prior_precision().head(nuisance);
    const Picks rest = Picks().run(nuisance, total.rows() - nuisance);
    return picked(total, rest) - explained(total, rest, Picks().run(0, nuisance));
  }

  const FeatureSolver& sums_;
  Sample kept_;
  const Execution& execution_;
  Index D_;
  double n_;
  double lambda_dual_;
  Whitening whitening_;
  Matrix cross_;  // E[v q'] for v = [controls, phi, y].
  Vector mean_;   // Of v.
  Jackknife corrected_;

  Vector beta_;
  double level_ = 0;  // f at the mean of phi.
  double lambda_primal_ = 0;
  double freedom_ = 0;
  Information information_;

  // How [level, beta] answers to a row's q e, to its own first-stage residual, and to its
  // leftovers.
  Matrix by_moments_;
  Matrix by_own_;
  Matrix by_leftovers_;
  Vector leftover_slopes_;
  Matrix prior_part_;
  double per_residual_ = 0;
  bool prior_by_noise_ = false;
};

}  // namespace ivbandit::detail
