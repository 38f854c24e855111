// Fits the model of demand_terms.hpp by Newton's steps on the scores of the counts, with a sandwich
// for its errors.
#pragma once

#include <vector>

#include "ivbandit/base/random.hpp"
#include "ivbandit/inference/demand/count_likelihood.hpp"
#include "ivbandit/inference/demand/demand_terms.hpp"
#include "ivbandit/inference/student_t.hpp"

namespace ivbandit::detail {

struct DemandTuning {
  // Prior means and deviations. Only kappa's matters, unless the data say nothing.
  double slope = 2, slope_deviation = 5;
  double kappa = 0.5, kappa_deviation = 0.5;
  double sigma = 0.5, sigma_deviation = 1;
  // A nested logit has tau from 0 to sigma (1 - sigma), by its outside share. The mean is half way.
  double tau_deviation = 0.1;
  Variance own = Variance::usually(0.25).with_strength(0.5).starting_at(1);
  Variance live = Variance::usually(0.05).starting_at(1);

  Index plain_steps = 2;  // kappa, sigma and tau wait until there is a slope.
  Index early_steps = 4;
  Index undamped_steps = 15;
  Index most_steps = 200;
  double longest_move = 2;    // Of the logarithm of a mean.
  double longest_bend = 0.3;  // Of kappa, sigma or tau, in which the model is far from linear.
  // The squared length of the last step, in standard errors. Priors that are learnt never settle
  // wholly.
  double settled = 1e-12, settled_with_priors = 1e-2;
  // For a price list, a row is set aside if it sold this many times its mean, and this many
  // deviations more.
  double wild_factor = 5, wild_deviations = 20;
  Index dispersion_rows = 8192;
  Index most_groups = 512;
};

inline constexpr DemandTuning kDemandTuning;

class DemandFit {
 public:
  // The sales and the clusters must outlive it.
  DemandFit(const Sales& given, Levels clusters, const Execution& execution)
      : sales((given.check(), given)),
        starts(sales.market_starts()),
        groups(clusters, starts, kDemandTuning.most_groups),
        stage(sales, starts, execution),
        terms(sales, starts, stage),
        theta(Vector::Zero(terms.size)),
        execution_(execution) {
    start();
    double last = kInfinity, damping = 1;
    for (Index count = 0;; ++count) {
      require(count < kDemandTuning.most_steps,
              "the model of demand does not converge; a control or an absorbed effect may tell the "
              "rows without sales from the rest");
      execution.checkpoint();
      const bool is_plain = count < kDemandTuning.plain_steps;
      const bool is_early = count < kDemandTuning.early_steps;
      expand(!is_plain && (is_early || last > 1));
      // Far above its sales, a row's likelihood is nearly straight.
      if (is_early) weights_ = weights_.cwiseMax(scores_.cwiseAbs());
      factor(is_plain);
      const Vector downhill = transposed(scores_) - precision_.cwiseProduct(theta - centre_);
      Vector step = downhill;
      solve_definite(root_, step);
      const double length = step.dot(downhill);
      if (!is_early &&
          length < (terms.products > 0 ? kDemandTuning.settled_with_priors
                                       : kDemandTuning.settled * scores_.squaredNorm() /
                                                 static_cast<double>(sales.size()) +
                                             kEpsilon))
        break;
      damping *= count > kDemandTuning.undamped_steps && length > last ? kShorter : 1;
      theta += step * std::min(damping, kDemandTuning.longest_move / longest_move(step));
      if (!is_plain && terms.products > 0 && count < kDemandTuning.undamped_steps) follow_priors();
      last = length;
    }
  }
  DemandFit(const DemandFit&) = delete;
  DemandFit& operator=(const DemandFit&) = delete;

  const Sales& sales;
  const std::vector<Index> starts;
  const Groups groups;
  const PriceStage stage;
  const DemandTerms terms;
  Vector theta;

  // The units that a row sold or would have, less their mean.
  double residual(Index i) const {
    return scores_[i] * (1 + likelihood_.phi * means_[i]) / weight(i);
  }

  bool is_wild(Index i) const {
    const double mean = means_[i], units = sales.units[i];
    return terms.products > 0 && units > kDemandTuning.wild_factor * mean &&
           units > mean + kDemandTuning.wild_deviations *
                              (1 + std::sqrt(mean * (1 + likelihood_.phi * mean)));
  }

  // (coefficients, groups): each group's share of the error, in both stages.
  Matrix influences(const Groups& by) const {
    Matrix result = zeros(terms.size, by.count);
    each_term(scores_, [&](Index i, Index k, double value) { result(k, by.of_row[i]) += value; });
    for (Index t = 0; t < stage.residuals.cols(); ++t) {
      Matrix pulls(terms.size, stage.size());  // Of the first stage's slopes on the scores.
      for (Index k = 0; k < stage.size(); ++k) {
        Vector moved =
            theta[terms.residuals + t] *
            through_market(stage.instruments.col(k), terms.is_inside(terms.residuals + t));
        if (!sales.markets.empty())
          moved += theta[terms.residuals + 1] * market_means(starts, stage.instruments.col(k));
        pulls.col(k) = transposed(weights_.cwiseProduct(moved));
      }
      add_product(pulls, stage.influences(by, t), result);
    }
    solve_definite(root_, result);
    return result * by.small_sample_factor();
  }

  // (coefficients, count): draws from the estimate's distribution, in opposite pairs. What only a
  // prior holds varies as that does.
  Matrix draws(Index count) const {
    Random random;
    const auto normals = [&](Index rows) {
      return Matrix(Matrix::NullaryExpr(rows, count / 2, [&] { return random.normal(); }));
    };
    Matrix errors = precision_.cwiseSqrt().asDiagonal() * normals(terms.size);
    solve_definite(root_, errors);
    const auto rows = static_cast<double>(sales.size());
    const double widening =
        student_critical_value(kConfidenceLevel, groups.count - 1) / Estimate::normal(0, 1).high *
        std::sqrt(rows / std::max(rows - static_cast<double>(terms.size), rows / 4));
    add_product(influences(groups), normals(groups.count), errors, widening);
    return side_by_side(errors, -errors).colwise() + theta;
  }

 private:
  static constexpr double kShorter = 0.7;

  static double bounded_exp(double score) {
    constexpr double kLargestScore = 200;
    return std::exp(std::clamp(score, -kLargestScore, kLargestScore));
  }

  double weight(Index i) const { return sales.weight(i) * per_weight_; }
  double sigma(Index market) const {
    return terms.competition(sales.live(starts[market]), theta.data());
  }

  void start() {
    const Index n = sales.size();
    per_weight_ = sales.weights.empty() ? 1 : static_cast<double>(n) / total(sales.weights);
    for (Vector* each :
         {&means_, &shares_, &log_sums_, &rises_, &shapes_, &betas_, &scores_, &weights_})
      each->setZero(n);
    const double mean = total(sales.units) / static_cast<double>(n);
    theta[0] = std::log(mean);
    centre_ = precision_ = Vector::Zero(terms.size);
    // Poisson's scores need no more than the right mean, but a bound on demand needs its spread
    // too.
    likelihood_.phi = terms.products > 0 || !sales.stock.empty() ? 1 : 0;
    if (terms.products == 0) return;
    Vector sold = Vector::Constant(terms.products, mean), rows = Vector::Ones(terms.products);
    for (Index i = 0; i < n; ++i) {
      sold[sales.products[i]] += sales.units[i];
      rows[sales.products[i]] += 1;
    }
    theta.segment(1, terms.products) = (sold.cwiseQuotient(rows) / mean).array().log();
    const auto set = [&](Index k, double centre, double deviation) {
      centre_[k] = centre;
      precision_[k] = 1 / (deviation * deviation);
    };
    const DemandTuning& tuning = kDemandTuning;
    set(terms.slope, tuning.slope, tuning.slope_deviation);
    set(terms.slope + 1, 0, tuning.slope_deviation);
    set(terms.kappa, theta[terms.kappa] = tuning.kappa, tuning.kappa_deviation);
    if (terms.sigma > 0) set(terms.sigma, tuning.sigma, tuning.sigma_deviation);
    if (terms.tau > 0) set(terms.tau, 0, tuning.tau_deviation);
    if (terms.live_sigma > 0) blocks_.push_back({terms.live_sigma, 1, tuning.live});
    blocks_.push_back({terms.own, terms.products, tuning.own});
    if (terms.live > 0)
      blocks_.insert(blocks_.end(),
                     {{terms.live, 1, tuning.live}, {terms.live + 1, terms.products, tuning.live}});
    for (const auto& [first, count, variance] : blocks_)
      precision_.segment(first, count).setConstant(1 / variance.value);
  }

  // Works out the means, and each row's score and weight.
  void expand(bool measures_noise) {
    for (Index m = 0; m + 1 < length(starts); ++m) {
      double sum = 0, usual_sum = 0;
      for (Index i = starts[m]; i < starts[m + 1]; ++i) {
        auto [outside, inside] = terms.levels(i, theta.data());
        if (terms.sigma > 0) usual_sum += bounded_exp(inside - terms.hidden(i, theta.data()));
        if (terms.products > 0) {
          shapes_[i] = DemandTerms::shape(terms.log_price(i), theta[terms.kappa]);
          betas_[i] = terms.beta(sales.products[i], sales.live(i), theta.data());
          inside -= betas_[i] * shapes_[i];
        }
        means_[i] = outside + inside;
        if (terms.sigma > 0) sum += shares_[i] = bounded_exp(inside);
      }
      const double log_sum = terms.sigma > 0 ? std::log(sum) : 0;
      const double rise = terms.sigma > 0 ? std::log(sum / usual_sum) : 0;
      const double crowding = sigma(m) * log_sum + terms.saturation(theta.data()) * rise * rise / 2;
      for (Index i = starts[m]; i < starts[m + 1]; ++i) {
        shares_[i] /= terms.sigma > 0 ? sum : 1;
        log_sums_[i] = log_sum;
        rises_[i] = rise;
        means_[i] = bounded_exp(means_[i] - crowding);
      }
    }
    if (measures_noise && likelihood_.phi > 0) {
      std::vector<Index> rows = spread_rows(sales.size(), kDemandTuning.dispersion_rows);
      rows.erase(std::remove_if(rows.begin(), rows.end(), [&](Index i) { return is_wild(i); }),
                 rows.end());
      likelihood_ = CountLikelihood::best([&](const CountLikelihood& tried) {
        double sum = 0;
        for (const Index i : rows)
          sum += sales.weight(i) * tried.logarithm(sales.units[i], means_[i], sales.sold_out(i));
        return sum;
      });
    }
    for (Index i = 0; i < sales.size(); ++i) {
      const auto [score, curvature] =
          is_wild(i) ? CountLikelihood::Slopes{0, 0}
                     : likelihood_.at(sales.units[i], means_[i], sales.sold_out(i));
      scores_[i] = weight(i) * score;
      weights_[i] = weight(i) * curvature;
    }
    if (measures_noise && terms.products > 0) weigh_by_design_effect();
  }

  // Rows that share their shocks say less of a product's slope than the likelihood thinks, and must
  // not outweigh the priors for that.
  void weigh_by_design_effect() {
    Matrix sums = zeros(terms.products, groups.count);
    for (Index i = 0; i < sales.size(); ++i)
      sums(sales.products[i], groups.of_row[i]) += scores_[i] * shapes_[i];
    const double factor = weights_.dot(shapes_.cwiseAbs2()) / sums.squaredNorm();
    constexpr double kMostWeight = 1e12;
    if (!(factor > 0 && per_weight_ * factor * means_.mean() < kMostWeight)) return;
    per_weight_ *= factor;
    scores_ *= factor;
    weights_ *= factor;
  }

  // Calls visit(coefficient, value) for the slopes of o + u, and those of the logarithm of the mean
  // in sigma and tau. What tau adds to the other slopes averages out, and is left out.
  template <typename Visit>
  void each_entry(Index i, const Visit& visit) const {
    terms.each_level(i, visit);
    if (terms.products == 0) return;
    terms.each_slope(sales.products[i], sales.live(i),
                     [&](Index k, double value) { visit(k, -shapes_[i] * value); });
    visit(terms.kappa, -betas_[i] * DemandTerms::shape_slope(terms.log_price(i), theta[terms.kappa],
                                                             shapes_[i]));
    if (terms.sigma == 0) return;
    visit(terms.sigma, -log_sums_[i]);
    visit(terms.tau, -rises_[i] * rises_[i] / 2);
    if (terms.live_sigma > 0 && sales.live(i)) visit(terms.live_sigma, -log_sums_[i]);
  }

  // What a move of u does to the logarithms of the means.
  Vector through_market(Vector moves, bool is_inside) const {
    for (Index m = 0; m + 1 < length(starts) && is_inside && terms.sigma > 0; ++m) {
      auto own = moves.segment(starts[m], starts[m + 1] - starts[m]);
      own.array() -= sigma(m) * own.dot(shares_.segment(starts[m], own.size()));
    }
    return moves;
  }

  // With D the slopes of the logarithms of the means, it calls visit(row, coefficient, term) for
  // the terms of D' r.
  template <typename Visit>
  void each_term(const Vector& r, const Visit& visit) const {
    for (Index m = 0; m + 1 < length(starts); ++m) {
      const double diverted = sigma(m) * r.segment(starts[m], starts[m + 1] - starts[m]).sum();
      for (Index i = starts[m]; i < starts[m + 1]; ++i)
        each_entry(i, [&](Index k, double value) {
          visit(i, k, value * (terms.is_inside(k) ? r[i] - diverted * shares_[i] : r[i]));
        });
    }
  }

  Vector transposed(const Vector& r) const {
    Vector result = Vector::Zero(terms.size);
    each_term(r, [&](Index /*row*/, Index k, double value) { result[k] += value; });
    return result;
  }

  double longest_move(const Vector& step) const {
    double longest = 0;
    for (const Index k : terms.bends()) {
      if (k > 0)
        longest = std::max(
            longest, std::abs(step[k]) * kDemandTuning.longest_move / kDemandTuning.longest_bend);
    }
    for (Index i = 0; i < sales.size(); ++i) {
      double move = 0;
      each_entry(i, [&](Index k, double value) { move += step[k] * value; });
      longest = std::max(longest, std::abs(move));
    }
    return longest;
  }

  // A row's slopes are  d - c,  where c is sigma times the market's mean of d by its shares. With
  // a = sum w d  and  W = sum w,  the market adds  sum w d d' - (a - W c / 2) c' - c (a - W c /
  // 2)'.
  void factor(bool is_plain) {
    constexpr Index kMarketsAtOnce = 256;
    constexpr double kRidge = 1e-10;  // Absorbed effects are collinear.
    const Index P = terms.size;
    Matrix H = zeros(P, P);
    std::vector<std::pair<Index, double>> entries;
    for_blocks(length(starts) - 1, kMarketsAtOnce, [&](Index first, Index count) {
      execution_.checkpoint();
      Matrix pairs = zeros(P, terms.sigma > 0 ? 2 * count : 0);  // Each c, and then each a.
      for (Index m = 0; m < count; ++m) {
        double sum = 0;
        for (Index i = starts[first + m]; i < starts[first + m + 1]; ++i) {
          entries.clear();
          each_entry(i, [&](Index k, double value) {
            entries.emplace_back(k, value);
            for (const auto& [l, other] : entries) H(k, l) += weights_[i] * value * other;
            if (pairs.size() == 0) return;
            pairs(k, m) += terms.is_inside(k) ? sigma(first + m) * shares_[i] * value : 0;
            pairs(k, count + m) += weights_[i] * value;
          });
          sum += weights_[i];
        }
        if (pairs.size() > 0) pairs.col(count + m) = sum / 2 * pairs.col(m) - pairs.col(count + m);
      }
      if (pairs.size() > 0)
        add_lower_products(pairs.transpose(),
                           side_by_side(pairs.rightCols(count), pairs.leftCols(count)).transpose(),
                           H, execution_);
    });
    H.diagonal() += precision_ + kRidge * H.diagonal().cwiseAbs() +
                    Vector::Constant(P, kRidge * kRidge * H(0, 0));
    for (const Index k : terms.bends()) H(k, k) *= is_plain && k > 0 ? 1 / kRidge : 1;
    root_ = definite_root(H, execution_);
  }

  void follow_priors() {
    const double competition = std::clamp(terms.competition(true, theta.data()), 0.0, 1.0);
    if (terms.tau > 0) centre_[terms.tau] = competition * (1 - competition) / 2;
    const Vector variances = inverse_root(root_, execution_).rowwise().squaredNorm();
    for (auto& [first, count, variance] : blocks_) {
      variance.update(
          theta.segment(first, count).squaredNorm(),
          static_cast<double>(count) - variances.segment(first, count).sum() / variance.value);
      precision_.segment(first, count).setConstant(1 / variance.value);
    }
  }

  struct Shrunk {
    Index first, count;
    Variance variance;
  };

  Execution execution_;
  CountLikelihood likelihood_;
  double per_weight_ = 1;
  std::vector<Shrunk> blocks_;
  Vector centre_, precision_;                                                     // Of the priors.
  Vector means_, shares_, log_sums_, rises_, shapes_, betas_, scores_, weights_;  // (n) each.
  Matrix root_;
};

// Of the treatments' effects on the logarithm of the mean.
struct CountEffects {
  Vector estimates, errors;
  double degrees_of_freedom = 0;
  // That of the test that the control function has no effect.
  double endogeneity = 0;
};

// ways: none, one or two kinds of cluster, and then with two their crossing.
inline CountEffects count_effects(const Sales& sales, const std::vector<Levels>& ways,
                                  const Execution& execution) {
  constexpr Index kMostNumbers = 16'777'216;
  const DemandFit fit(sales, ways.empty() ? Levels() : ways[0], execution);
  const Index T = sales.treatments.cols(), both = T + fit.stage.residuals.cols();
  Matrix covariance = zeros(both, both);
  Vector largest = Vector::Zero(both);
  CountEffects result{fit.theta.segment(fit.terms.treatments, T), {}, kInfinity};
  for (Index way = 0; way < std::max<Index>(length(ways), 1); ++way) {
    const Groups groups(ways.empty() ? Levels() : ways[way], fit.starts,
                        kMostNumbers / fit.terms.size);
    const Matrix own =
        squares_of(fit.influences(groups).middleRows(fit.terms.treatments, both).transpose());
    covariance += way == 2 ? -own : own;
    if (way < 2) largest = largest.cwiseMax(own.diagonal());
    result.degrees_of_freedom =
        std::min(result.degrees_of_freedom, static_cast<double>(groups.count - 1));
  }
  covariance.diagonal() = covariance.diagonal().cwiseMax(largest);
  result.errors = covariance.diagonal().head(T).cwiseSqrt();
  if (both == T) return result;
  Vector pulls = fit.theta.segment(fit.terms.residuals, T);
  solve_definite(definite_root(covariance.bottomRightCorner(T, T)), pulls);
  result.endogeneity = pulls.dot(fit.theta.segment(fit.terms.residuals, T));
  return result;
}

}  // namespace ivbandit::detail
