// The middles of the sandwiches: sums over independent units, which are rows or clusters.
#pragma once

#include "ivbandit/inference/row_scores.hpp"

namespace ivbandit::detail {

// Sums of squares and products of parts of the scores. With two-way clusters they combine as
// first + second - both (Cameron, Gelbach and Miller).
struct Meat {
  Matrix null;         // Of q V, which holds whatever the slopes are.
  Matrix first_stage;  // Of q r.
  Matrix naive;        // Of the naive influence and the added residuals' score.
  Matrix others;       // Of  (Pi_j - the unit's q X_j)' (its q V_k),  at j (p + 1) + k.

  explicit Meat(const ScoreLayout& at)
      : null(zeros(at.null_size(), at.null_size())),
        first_stage(zeros(at.m * at.p, at.m * at.p)),
        naive(zeros(2 * at.p, 2 * at.p)),
        others(zeros(at.p * (at.p + 1), at.p * (at.p + 1))) {}

  void add(const Meat& more, double sign) {
    null += sign * more.null;
    first_stage += sign * more.first_stage;
    naive += sign * more.naive;
    others += sign * more.others;
  }

  void mirror() {
    for (Matrix* part : {&null, &first_stage, &naive, &others}) mirror_lower(*part);
  }

  // sum_jk a_j b_k (block j, k), for blocks of m by m.
  static Matrix contracted(const Matrix& blocks, const Vector& a, const Vector& b) {
    const Index m = blocks.rows() / a.size();
    Matrix result = zeros(m, m);
    for (Index j = 0; j < a.size(); ++j) {
      for (Index k = 0; k < b.size(); ++k) result += a[j] * b[k] * blocks.block(j * m, k * m, m, m);
    }
    return result;
  }

  // The trace of each block.
  static Matrix traces(const Matrix& blocks, Index m) {
    return Matrix::NullaryExpr(blocks.rows() / m, blocks.rows() / m, [&](Index j, Index k) {
      return blocks.block(j * m, k * m, m, m).trace();
    });
  }
};

// What one way of dividing the rows into units shows.
struct UnitSums {
  Meat meat;
  double count = 0;
  double spare = 0;  // The units, less the degrees of freedom that the controls take from them.
  // Leaving out each unit in turn: the variances of the estimates, and the summed covariances of
  // the first stages. Unlike the meat's, these allow for a unit's pull on its own residuals.
  Vector jackknife;
  Matrix first_stage_noise;
  bool rests_on_one = false;      // Whether the instruments identify nothing without some unit.
  Vector shares, squared_shares;  // Of the variances of the estimates, under equal noise.

  explicit UnitSums(const TwoStage& fit)
      : meat({fit.m, fit.p}),
        jackknife(Vector::Zero(fit.p)),
        first_stage_noise(zeros(fit.p, fit.p)),
        shares(jackknife),
        squared_shares(jackknife) {}

  // scores: (units, the layout's size). Returns each unit's influence on the estimates.
  Matrix add(const TwoStage& fit, const MatrixIn& scores) {
    constexpr double kLeastKept = 1e-3;  // A unit with all the leverage keeps no residual.
    const Index m = fit.m;
    const Index p = fit.p;
    const ScoreLayout at{m, p};
    const auto part = [&](Index j) { return scores.middleCols(j * m, m); };
    Matrix errors = zeros(scores.rows(), m);
    Matrix others(scores.rows(), p * (p + 1));
    for (Index k = 0; k <= p; ++k) {
      errors += fit.contrasts(k, 0) * part(k);
      for (Index j = 0; j < p; ++j) {
        others.col(j * (p + 1) + k) =
            product(part(k), fit.reduced.col(j)) - part(j).cwiseProduct(part(k)).rowwise().sum();
      }
    }
    add_lower_products(scores.leftCols(at.null_size()), meat.null);
    add_lower_products(scores.middleCols(at.first_stage(), m * p), meat.first_stage);
    add_lower_products(scores.middleCols(at.naive(), 2 * p), meat.naive);
    add_lower_products(others, meat.others);

    Matrix influence = product(errors, fit.iv_weights.transpose());
    const Vector kept = (1 - scores.col(at.leverage()).array()).max(kLeastKept);
    jackknife += (kept.cwiseInverse().asDiagonal() * influence).colwise().squaredNorm();
    shares += scores.middleCols(at.shares(), p).colwise().sum();
    squared_shares += scores.middleCols(at.shares(), p).colwise().squaredNorm();
    return influence;
  }

  // Satterthwaite's, for the variance of estimate j. Uneven units have fewer.
  double degrees_of_freedom(Index j) const {
    return std::max(std::min(shares[j] * shares[j] / squared_shares[j], count - 1), 1.0);
  }
};

// Each row is a unit.
class RowUnits {
 public:
  explicit RowUnits(const TwoStage& fit) : sums_(fit) {}

  void add(const TwoStage& fit, const TwoStage::Block& block, Matrix scores) {
    constexpr double kLone = 1e-6;  // A row that keeps less of its residual fits itself.
    const Index p = fit.p;
    const Vector of_controls = block.w.rowwise().squaredNorm();
    const Vector of_instruments = block.q.rowwise().squaredNorm();
    scores.col(ScoreLayout{fit.m, p}.leverage()) += of_controls;
    sums_.add(fit, scores);
    Matrix r = block.V.leftCols(p) - product(block.q, fit.reduced.leftCols(p));
    for (Index i = 0; i < r.rows(); ++i) {
      const double kept = 1 - of_controls[i] - of_instruments[i];
      r.row(i) *= kept > kLone ? std::sqrt(of_instruments[i] / kept) : 0;
      if (kept <= kLone) lone_leverage_ += of_instruments[i];
    }
    sums_.first_stage_noise += squares_of(r);
  }

  void merge(const RowUnits& other) {
    const UnitSums& more = other.sums_;
    sums_.meat.add(more.meat, 1);
    sums_.jackknife += more.jackknife;
    sums_.first_stage_noise += more.first_stage_noise;
    sums_.shares += more.shares;
    sums_.squared_shares += more.squared_shares;
    lone_leverage_ += other.lone_leverage_;
  }

  // About as many as there are levels of an instrument that were seen once.
  Index lone_rows() const { return std::lround(lone_leverage_); }

  UnitSums finish(const TwoStage& fit) const {
    UnitSums sums = sums_;
    sums.meat.mirror();
    sums.count = fit.rows;
    sums.spare = fit.spare;
    sums.jackknife /= 1 - fit.even_leverage();
    sums.first_stage_noise /= 1 - fit.even_leverage();
    sums.first_stage_noise += lone_leverage_ / (fit.spare - static_cast<double>(fit.m)) *
                              fit.residual_squares.topLeftCorner(fit.p, fit.p);
    return sums;
  }

 private:
  friend struct Stored<RowUnits>;

  UnitSums sums_;
  double lone_leverage_ = 0;
};

}  // namespace ivbandit::detail
