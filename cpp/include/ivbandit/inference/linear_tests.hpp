// Tests of a linear fit: the instruments' strength and agreement, endogeneity, and any one slope.
#pragma once

#include "ivbandit/base/estimate.hpp"
#include "ivbandit/inference/fisher_f.hpp"
#include "ivbandit/inference/linear_variances.hpp"
#include "ivbandit/inference/moment_tests.hpp"

namespace ivbandit::detail {

// Each test has a classical form, for independent errors of equal variance, and a form that is
// robust to heteroskedasticity or to clusters.
template <typename Result>
struct ClassicalAndRobust {
  Result classical;
  Result robust;
};

// How strongly the instruments move one treatment.
struct Strength {
  ClassicalAndRobust<double> first_stage_f{};
  // Sanderson and Windmeijer's: once the other treatments are allowed for, as the rest are too.
  ClassicalAndRobust<double> conditional_f{};
  double effective_f = 0;  // Montiel Olea and Pflueger's.
  double cautious_f = 0;   // The same, by leaving units out. Verdicts rest on this one.
};

class LinearTests {
 public:
  // The arguments must outlive this.
  LinearTests(const TwoStage& fit, const LinearVariances& variances)
      : fit_(fit), variances_(variances) {}

  // The instruments that are left to each treatment.
  Index restrictions() const { return fit_.m - fit_.p + 1; }

  Strength strength(Index j) const {
    const Index p = fit_.p;
    if (fit_.is_own_instrument(j))
      return {{kInfinity, kInfinity}, {kInfinity, kInfinity}, kInfinity, kInfinity};
    const Picks others = Picks().run(0, j).run(j + 1, p - j - 1);
    const Matrix other_first_stages = picked(fit_.reduced, Picks().run(0, fit_.m), others);
    Vector c = Vector::Unit(p, j);
    if (p > 1)
      c(Span<Index>(others)) = -solve_ridge(other_first_stages, fit_.reduced.col(j), 0).col(0);
    const double signal = product(fit_.reduced.leftCols(p), c).squaredNorm() *
                          static_cast<double>(fit_.m) / static_cast<double>(restrictions());
    return {f_statistic(Vector::Unit(p, j), Matrix(fit_.m, 0)), f_statistic(c, other_first_stages),
            signal / variances_.usual_first_stage_noise(c),
            signal / variances_.cautious_first_stage_noise(c)};
  }

  // Whether the units are too few, or too like the instruments, to show the moments' variance.
  bool is_singular() const {
    constexpr double kNone = 1e-8;  // Of the variance that equal noise would give.
    const Matrix noise = Meat::traces(variances_.meat().first_stage, fit_.m) * fit_.spare;
    bool singular = false;
    for (const UnitSums& way : variances_.ways()) singular = singular || way.rests_on_one;
    for (Index j = 0; j < fit_.p; ++j)
      singular = singular || (!fit_.is_own_instrument(j) &&
                              std::abs(noise(j, j)) < kNone * fit_.residual_squares(j, j));
    return singular;
  }

  // Sargan's, and Hansen's.
  ClassicalAndRobust<ChiSquareTest> overidentification() const {
    const Vector c = fit_.contrasts.col(0);
    const Vector g = product(fit_.reduced, c);
    const Matrix first_stages = fit_.reduced.leftCols(fit_.p);
    return {moment_test(g, first_stages, quadratic(fit_.squares, c) / fit_.rows * identity()),
            moment_test(g, first_stages, Meat::contracted(variances_.meat().null, c, c))};
  }

  // Durbin, Wu and Hausman's.
  ClassicalAndRobust<ChiSquareTest> endogeneity(const AddedResiduals& added) const {
    const Index p = fit_.p;
    const double unexplained =
        quadratic(fit_.squares, fit_.contrasts.col(1)) - added.slopes.dot(added.moments);
    const double noise = std::max(unexplained, 0.0) / (fit_.spare - 2 * static_cast<double>(p));
    const Matrix none(p, 0);
    return {moment_test(added.moments, none, noise * added.squares),
            moment_test(
                added.moments, none,
                variances_.meat().naive.bottomRightCorner(p, p) * variances_.correction(2 * p))};
  }

  // The slopes of a lone treatment at which the instruments do not predict the residual. They hold
  // however weak the instruments are. `error` is the size of the estimate's.
  ClassicalAndRobust<ConfidenceSet> anderson_rubin(double error) const {
    constexpr double kRounding = 1e-9;  // An exact fit has no error to search by.
    const double unit = std::sqrt(fit_.squares(1, 1) / fit_.squares(0, 0));
    const auto set = [&](const auto& p_value) {
      // With strong instruments the ends lie about two standard errors away, in the grid's middle.
      return invert_test(
          -fit_.contrasts(0, 0), std::max(2 * error, kRounding * unit), [&](double slope) {
            return p_value(Vector(Eigen::Vector2d(-slope, 1))) >= 1 - kConfidenceLevel;
          });
    };
    return {set([&](const Vector& c) {
              return chi_square_tail(product(fit_.reduced, c).squaredNorm() / classical_noise(c),
                                     fit_.m);
            }),
            set([&](const Vector& c) { return null_p_value(c); })};
  }

 private:
  Matrix identity() const { return Matrix::Identity(fit_.m, fit_.m); }

  // Of what the instruments leave of V c. A shorter c leaves out y.
  double classical_noise(const Vector& c) const {
    return quadratic(fit_.residual_squares.topLeftCorner(c.size(), c.size()), c) /
           (fit_.spare - static_cast<double>(fit_.m));
  }

  // That the instruments explain nothing of X c, beyond what they do through `others`: (m, any).
  ClassicalAndRobust<double> f_statistic(const Vector& c, const Matrix& others) const {
    const Vector g = product(fit_.reduced.leftCols(fit_.p), c);
    const Matrix robust =
        Meat::contracted(variances_.meat().first_stage, c, c) * variances_.correction(fit_.m);
    const auto count = static_cast<double>(fit_.m - others.cols());
    return {moment_test(g, others, classical_noise(c) * identity()).statistic / count,
            moment_test(g, others, robust).statistic / count};
  }

  // With the null imposed, g' S^-1 g is the number of units times the R^2 of a column of ones on
  // their scores. Hotelling's distribution for that has the right mean however many instruments
  // there are, and uneven units only make it cautious. With two ways, the null stands if it stands
  // by either or by both.
  double null_p_value(const Vector& c) const {
    const Vector g = product(fit_.reduced, c);
    const auto m = static_cast<double>(fit_.m);
    const auto by = [&](const Meat& meat, const UnitSums& way) {
      if (way.spare <= m) return 1.0;
      const double share =
          moment_test(g, Matrix(fit_.m, 0), Meat::contracted(meat.null, c, c)).statistic /
          way.count;
      return beta_probability(1 - share, (way.spare - m) / 2, m / 2);
    };
    const std::vector<UnitSums>& ways = variances_.ways();
    const double first = by(ways[0].meat, ways[0]);
    if (ways.size() == 1) return first;
    return std::max({first, by(ways[1].meat, ways[1]),
                     by(variances_.meat(), ways[ways[1].count < ways[0].count ? 1 : 0])});
  }

  const TwoStage& fit_;
  const LinearVariances& variances_;
};

// That some estimates are all equal. influences: (units, estimates), from which their correlations
// follow. It is empty if they are independent. An error with fewer degrees of freedom than most is
// widened for that, and does not cost the others theirs.
inline double p_value_of_equality(const Vector& estimates, Vector errors, const Matrix& influences,
                                  Span<double> freedoms) {
  const Index count = estimates.size();
  require(count > 1 && freedoms.size() == count && errors.size() == count,
          "expected an error for each estimate");
  std::vector<double> sorted(freedoms.begin(), freedoms.end());
  std::sort(sorted.begin(), sorted.end());
  const double degrees_of_freedom = sorted[count / 2];
  const auto critical = [](double freedom) {
    return student_critical_value(kConfidenceLevel,
                                  static_cast<Index>(std::clamp(freedom, 1.0, 1 / kEpsilon)));
  };
  for (Index k = 0; k < count; ++k)
    errors[k] *= std::max(critical(freedoms[k]) / critical(degrees_of_freedom), 1.0);
  Matrix correlations = Matrix::Identity(count, count);
  if (influences.size() > 0) correlations = squares_of(influences.colwise().normalized());
  const double statistic = moment_test(estimates, Matrix::Ones(count, 1),
                                       errors.asDiagonal() * correlations * errors.asDiagonal())
                               .statistic;
  const auto restrictions = static_cast<double>(count - 1);
  // Correlations that were estimated cost degrees of freedom, as in Hotelling's test.
  const double left = influences.size() > 0 ? std::max(degrees_of_freedom - restrictions + 1, 1.0)
                                            : degrees_of_freedom;
  return fisher_tail(statistic / restrictions * left / degrees_of_freedom, restrictions, left);
}

}  // namespace ivbandit::detail
