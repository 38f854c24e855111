// Two-stage least squares with its diagnostics, in two passes over rows of any number.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/inference/estimate.hpp"
#include "ivbandit/inference/moment_tests.hpp"

namespace ivbandit::detail {

// Each test has a classical form, for independent errors of equal variance, and a form that is
// robust to heteroskedasticity or to clusters.
template <typename Result>
struct ClassicalAndRobust {
  Result classical;
  Result robust;
};

struct LinearEffect {
  double estimate = 0;
  double std_error = 0;       // HC1, or by cluster.
  double naive_estimate = 0;  // By ordinary least squares.
  double naive_std_error = 0;
  ClassicalAndRobust<double> first_stage_f{};
  // Sanderson and Windmeijer's F: the instruments' strength once the other treatments are allowed
  // for.
  ClassicalAndRobust<double> conditional_f{};

  Estimate interval() const { return Estimate::normal(estimate, std_error * std_error); }
};

struct LinearDiagnosis {
  std::vector<LinearEffect> effects;
  ClassicalAndRobust<ChiSquareTest> endogeneity;         // Durbin, Wu and Hausman's.
  ClassicalAndRobust<ChiSquareTest> overidentification;  // Sargan's, and Hansen's.
  // The 95% Anderson-Rubin set, which holds however weak the instruments are. For one treatment
  // only.
  ClassicalAndRobust<ConfidenceSet> anderson_rubin;
};

// A row is [controls, instruments, treatments, outcome]; an intercept is always fitted. The order
// of calls is: add() all rows, solve(), add_scores() the same rows, diagnose().
//
// With the controls taken out of everything, q are the instruments made orthonormal, V = [X y],
// Pi = q' V the reduced form, and r = V - q Pi its residuals.
class LinearIV {
 public:
  LinearIV(Index controls, Index instruments, Index treatments)
      : controls_(controls), instruments_(instruments), p_(treatments) {
    require(controls >= 0 && instruments > 0 && treatments > 0,
            "a fit needs a treatment and an instrument");
    const Index size = controls + instruments + treatments + 1;
    require(size <= limits::kFeatures && instruments * (treatments + 2) <= limits::kFeatures,
            "the fit has too many columns; the limit is ", limits::kFeatures,
            ", also for instruments times treatments");
    moments_ = Moments(size, size);
  }

  void add(MatrixView rows, const Execution& execution = {}) {
    check_rows(rows);
    const auto fill = [&](Index first, MatrixOut out) {
      out = rows.middle_rows(first, out.rows()).matrix();
    };
    accumulate(moments_, rows.rows(), {}, fill, execution);
  }

  // Returns the treatments whose effect the instruments do not identify. There must be none to go
  // on.
  std::vector<Index> solve() {
    const Matrix S = moments_.symmetric_scatter();
    const Matrix identity = Matrix::Identity(S.rows(), S.rows());
    const PivotedCholesky controls(S.topLeftCorner(controls_, controls_),
                                   {controls_, kCollinearShare});
    Matrix without_controls = identity.rightCols(S.cols() - controls_);
    without_controls.topRows(controls_) =
        -controls.solve(S.topRightCorner(controls_, S.cols() - controls_));
    const auto scatter_of = [&](const Matrix& map) { return inner_products(map, product(S, map)); };

    // Once each column has norm 1, one that the controls explain shows as rounding error.
    const Vector norms = S.diagonal().tail(S.cols() - controls_).cwiseSqrt();
    const Vector inverse_norms = (norms.array() > 0).select(norms.cwiseInverse(), 0);
    const Matrix z =
        without_controls.leftCols(instruments_) * inverse_norms.head(instruments_).asDiagonal();
    to_q_ = PivotedCholesky(scatter_of(z), {instruments_, 0, kCollinearShare}).whiten(z);
    to_v_ = without_controls.rightCols(p_ + 1);
    m_ = to_q_.cols();
    degrees_of_freedom_ = moments_.weight() - 1 - static_cast<double>(controls.rank());
    require(degrees_of_freedom_ > static_cast<double>(std::max(m_, 2 * p_)),
            "there are too few complete rows, ", moments_.weight(), ", for this many columns");
    reduced_ = inner_products(to_q_, product(S, to_v_));
    squares_ = scatter_of(to_v_);

    Matrix A = reduced_.leftCols(p_) * inverse_norms.segment(instruments_, p_).asDiagonal();
    A = (A.array().abs() > kLeastCorrelation).select(A, 0);
    const Matrix inverse = solve_ridge(A, Matrix::Identity(m_, m_), 0);
    // A^+ A projects on the row space of A, so it has a 1 for each effect that is identified.
    const Vector projection = product(inverse, A).diagonal();
    std::vector<Index> unidentified;
    for (Index j = 0; j < p_; ++j) {
      if (!(projection[j] > 1 - kRankTolerance)) unidentified.push_back(j);
    }
    if (unidentified.empty())
      prepare_scores(inverse_norms.segment(instruments_, p_).asDiagonal() * inverse);
    return unidentified;
  }

  // The first stage with the controls taken out: (n, 2 treatments), as fitted and then as found.
  RowMatrix first_stage(MatrixView rows) const {
    const auto [q, V] = residualised(rows);
    return side_by_side(product(q, reduced_.leftCols(p_)), V.leftCols(p_));
  }

  // clusters: (n) numbers from 0, or empty in every call.
  void add_scores(MatrixView rows, Span<Index> clusters = {}, const Execution& execution = {}) {
    require(clusters.empty() || clusters.size() == rows.rows(), "got ", rows.rows(), " rows but ",
            clusters.size(), " clusters");
    for (const Index cluster : clusters) {
      require_between<Index>(cluster, 0, limits::kStoredFeatures / (kClusterCopies * score_size()),
                             "the number of clusters");
      if (cluster >= cluster_sums_.cols())
        cluster_sums_.conservativeResizeLike(Matrix::Zero(score_size(), 2 * cluster + 1));
      clusters_ = std::max(clusters_, cluster + 1);
    }
    for_blocks(rows.rows(), kBlockRows, [&](Index first, Index count) {
      execution.checkpoint();
      const Matrix block = scores(rows.middle_rows(first, count));
      if (clusters.empty()) add_lower_products(block, meat_);
      for (Index i = 0; i < count && !clusters.empty(); ++i)
        cluster_sums_.col(clusters[first + i]) += block.row(i);
    });
  }

  LinearDiagnosis diagnose() const {
    require(clusters_ != 1, "clustered errors need at least two clusters");
    Matrix meat = clusters_ > 0 ? squares_of(cluster_sums_.transpose()) : meat_;
    mirror_lower(meat);
    const Matrix structural = meat.topLeftCorner(m_, m_);
    const Matrix reduced =
        meat.bottomRightCorner(m_ * (p_ + 1), m_ * (p_ + 1)) * small_sample_correction(m_);
    const Vector variances =
        product(iv_weights_, structural).cwiseProduct(iv_weights_).rowwise().sum() *
        small_sample_correction(p_);
    const Vector naive_variances = meat.diagonal().segment(m_, p_) * small_sample_correction(p_);

    LinearDiagnosis result;
    for (Index j = 0; j < p_; ++j) {
      result.effects.push_back({-contrasts_(j, 0), std::sqrt(std::max(variances[j], 0.0)),
                                -contrasts_(j, 1), std::sqrt(naive_variances[j]),
                                f_statistic(j, false, reduced), f_statistic(j, true, reduced)});
    }
    const Vector sample_moments = product(reduced_, contrasts_.col(0));
    const double error_variance = quadratic(squares_, contrasts_.col(0)) / moments_.weight();
    result.overidentification = {moment_test(sample_moments, reduced_.leftCols(p_),
                                             error_variance * Matrix::Identity(m_, m_)),
                                 moment_test(sample_moments, reduced_.leftCols(p_), structural)};
    result.endogeneity = endogeneity(meat.block(m_ + p_, m_ + p_, p_, p_));
    if (p_ == 1) result.anderson_rubin = anderson_rubin(result.effects[0], reduced);
    return result;
  }

 private:
  // A control or an instrument is collinear when the others explain all but this share of its sum
  // of squares. What is left is then mostly the rounding error of the sums.
  static constexpr double kCollinearShare = 1e-12;
  // A smaller correlation of an instrument with a treatment is rounding error: sampling error alone
  // exceeds it in any log of fewer than 1e18 rows.
  static constexpr double kLeastCorrelation = 1e-9;
  // The rank condition is checked on numbers that are exactly 1 where it holds. This allows for the
  // rounding of an ill-conditioned first stage.
  static constexpr double kRankTolerance = 1e-6;
  // The instruments determine a treatment when they explain all but this share of it. It is looser
  // than kCollinearShare because the residual is a difference of sums that were themselves solved.
  static constexpr double kPerfectFitShare = 1e-10;
  // The same for first-stage residuals that explain each other, which are one more solve away.
  static constexpr double kCollinearResidualShare = 1e-9;
  // The clusters' sums have up to twice the room that they need, and are copied when they grow.
  static constexpr Index kClusterCopies = 4;
  // Sums of products of four entries, which the sandwich holds, stay finite below this size.
  static constexpr double kLargestEntry = 1e60;

  static double quadratic(const Matrix& S, const Vector& c) {
    return std::max(c.dot(product(S, c).col(0)), 0.0);
  }

  void check_rows(MatrixView rows) const {
    require(rows.cols() == moments_.size(), "expected rows of ", moments_.size(), " columns, got ",
            rows.cols());
    require_finite(rows, "the log", kLargestEntry);
  }

  Index score_size() const { return m_ + 2 * p_ + m_ * (p_ + 1); }
  Matrix residual_squares() const { return squares_ - squares_of(reduced_); }

  // HC1's factor, or its like for clusters, after `fitted` coefficients beyond the controls'.
  double small_sample_correction(Index fitted) const {
    const double n = moments_.weight();
    const auto G = static_cast<double>(clusters_);
    return (clusters_ > 0 ? (n - 1) * G / (G - 1) : n) /
           (degrees_of_freedom_ - static_cast<double>(fitted));
  }

  void prepare_scores(Matrix iv_weights) {
    iv_weights_ = std::move(iv_weights);
    const PivotedCholesky treatments(squares_.topLeftCorner(p_, p_));
    ols_weights_ = treatments.solve(Matrix::Identity(p_, p_));
    contrasts_.setOnes(p_ + 1, 2);
    contrasts_.col(0).head(p_) = -detail::product(iv_weights_, reduced_.col(p_));
    contrasts_.col(1).head(p_) = -treatments.solve(squares_.topRightCorner(p_, 1));

    // The endogeneity test regresses the naive residuals on w, which is what X leaves of r.
    const Matrix R = residual_squares();
    r_on_x_ = treatments.solve(R.topLeftCorner(p_, p_));
    w_squares_ = R.topLeftCorner(p_, p_) - product(R.topLeftCorner(p_, p_), r_on_x_);
    w_moments_ = product(R.topRows(p_), contrasts_.col(1));
    // A treatment that its instruments determine leaves only rounding here.
    const bool perfect_fit =
        (R.diagonal().head(p_).array() < kPerfectFitShare * squares_.diagonal().head(p_).array())
            .all();
    if (perfect_fit) w_moments_.setZero();
    w_slopes_ = PivotedCholesky(w_squares_, {p_, kCollinearResidualShare}).solve(w_moments_);
    meat_.setZero(score_size(), score_size());
  }

  std::pair<Matrix, Matrix> residualised(MatrixView rows) const {
    require(iv_weights_.size() > 0, "the fit has not been solved");
    check_rows(rows);
    const Matrix centred = rows.matrix().rowwise() - moments_.mean().transpose();
    return {product(centred, to_q_), product(centred, to_v_)};
  }

  // [q e, the influence on the naive estimate, w u, q r_1, ..., q r_y] for each row.
  Matrix scores(MatrixView rows) const {
    const auto [q, V] = residualised(rows);
    const Matrix errors = product(V, contrasts_);
    const Matrix r = V - product(q, reduced_);
    const Matrix w = r.leftCols(p_) - product(V.leftCols(p_), r_on_x_);
    const Vector u = errors.col(1) - product(w, w_slopes_);
    Matrix result(rows.rows(), score_size());
    result.leftCols(m_) = errors.col(0).asDiagonal() * q;
    result.middleCols(m_, p_) = errors.col(1).asDiagonal() * product(V.leftCols(p_), ols_weights_);
    result.middleCols(m_ + p_, p_) = u.asDiagonal() * w;
    for (Index j = 0; j <= p_; ++j)
      result.middleCols(m_ + 2 * p_ + j * m_, m_) = r.col(j).asDiagonal() * q;
    return result;
  }

  // The Wald test that the instruments explain nothing of V c, beyond what they do through
  // `others`: (m, k).
  ClassicalAndRobust<ChiSquareTest> wald_test(const Vector& c, const Matrix& others,
                                              const Matrix& meat) const {
    Matrix robust = Matrix::Zero(m_, m_);
    for (Index j = 0; j <= p_; ++j) {
      for (Index k = 0; k <= p_; ++k) robust += c[j] * c[k] * meat.block(j * m_, k * m_, m_, m_);
    }
    const Vector g = product(reduced_, c);
    const double error_variance =
        quadratic(residual_squares(), c) / (degrees_of_freedom_ - static_cast<double>(m_));
    return {moment_test(g, others, error_variance * Matrix::Identity(m_, m_)),
            moment_test(g, others, robust)};
  }

  ClassicalAndRobust<double> f_statistic(Index j, bool given_others, const Matrix& meat) const {
    Picks others;
    if (given_others) others.run(0, j).run(j + 1, p_ - j - 1);
    const Matrix other_first_stages = picked(reduced_, Picks().run(0, m_), others);
    Vector c = Vector::Unit(p_ + 1, j);
    if (!others.empty()) {
      const Vector slopes = solve_ridge(other_first_stages, reduced_.col(j), 0);
      for (Index k = 0; k < slopes.size(); ++k) c[others[k]] = -slopes[k];
    }
    const auto [classical, robust] = wald_test(c, other_first_stages, meat);
    const auto restrictions = static_cast<double>(classical.degrees_of_freedom);
    return {classical.statistic / restrictions, robust.statistic / restrictions};
  }

  ClassicalAndRobust<ChiSquareTest> endogeneity(const Matrix& meat) const {
    const double unexplained = quadratic(squares_, contrasts_.col(1)) - w_slopes_.dot(w_moments_);
    const double error_variance =
        std::max(unexplained, 0.0) / (degrees_of_freedom_ - 2 * static_cast<double>(p_));
    const Matrix none(p_, 0);
    return {moment_test(w_moments_, none, error_variance * w_squares_),
            moment_test(w_moments_, none, meat * small_sample_correction(2 * p_))};
  }

  ClassicalAndRobust<ConfidenceSet> anderson_rubin(const LinearEffect& effect,
                                                   const Matrix& meat) const {
    // With strong instruments the ends lie about two standard errors away, in the grid's middle.
    const double search_scale = 2 * effect.std_error;
    const auto set = [&](auto member) {
      return invert_test(effect.estimate, search_scale, [&](double slope) {
        return (wald_test(Eigen::Vector2d(-slope, 1), Matrix(m_, 0), meat).*member).p_value() >=
               1 - kConfidenceLevel;
      });
    };
    return {set(&ClassicalAndRobust<ChiSquareTest>::classical),
            set(&ClassicalAndRobust<ChiSquareTest>::robust)};
  }

  Index controls_;
  Index instruments_;
  Index p_;                        // Treatments.
  Index m_ = 0;                    // Instruments that are not collinear.
  double degrees_of_freedom_ = 0;  // The rows, less the intercept and the controls.
  Moments moments_;
  Matrix to_q_, to_v_;  // From a centred row.
  Matrix reduced_;      // Pi
  Matrix squares_;      // V' V
  Matrix iv_weights_;   // Takes q' y to the two-stage estimate.
  Matrix ols_weights_;  // Takes X' y to the naive estimate.
  Matrix contrasts_;    // V times these are the residuals of the two.
  Matrix r_on_x_, w_squares_;
  Vector w_moments_, w_slopes_;
  Matrix meat_;          // The middle of the sandwich: sums of the scores' products.
  Matrix cluster_sums_;  // (scores, at least clusters_)
  Index clusters_ = 0;
};

}  // namespace ivbandit::detail
