#pragma once

#include <set>

#include "ivbandit/evidence/control/control_tuning.hpp"
#include "ivbandit/evidence/control/treatment_residuals.hpp"
#include "ivbandit/evidence/iv/shrunk_first_stage.hpp"
#include "ivbandit/kernels/adaptive_features.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE bool is_continuous(MatrixView table, Index column) {
  std::set<double> values;
  for (Index i = 0; i < table.rows() && values.size() < kControlTuning.least_values; ++i)
    values.insert(table(i, column));
  return values.size() == kControlTuning.least_values;
}

IVBANDIT_INLINE Matrix flexible_columns(MatrixView table, Index landmarks, Index most,
                                        const Execution& execution) {
  if (table.empty()) return {table.rows(), 0};
  const RowMatrix sample = spread_sample(table, kControlTuning.sample_rows);
  const AdaptiveFeatures features(RobustColumns::without_levels(sample), sample, {},
                                  {landmarks, most}, execution);
  return features(table).rightCols(features.size() - 1);
}

IVBANDIT_INLINE TreatmentResiduals::TreatmentResiduals(const FirstStageRows& rows,
                                                       const Execution& execution)
    : rows_(rows),
      roots_(rows.weights.cwiseSqrt()),
      V_(roots_.size(), 0),
      explained_(roots_.size(), 0),
      spreads_(roots_.size(), 0),
      basis_(Matrix::Constant(roots_.size(), 1, 1 / roots_.norm())) {
  if (rows.treatments.cols() == 0) return;
  const std::vector<Index> ends = build_basis(execution);
  std::vector<Index> weighted;
  for (Index i = 0; i < roots_.size(); ++i) {
    if (roots_[i] > 0) weighted.push_back(i);
  }
  for (Index j = 0; j < rows.treatments.cols(); ++j) {
    const Vector x = rows.treatments.col(j);
    const Warp warp = Warp::evening(x(weighted), [&](const Vector& warped) {
      Vector all = Vector::Zero(x.size());
      all(weighted) = warped;
      return Vector(beyond_basis(absorbed(all), basis_.cols())(weighted, 0));
    });
    const bool helps =
        warp.width > 0 && log_likelihood(x, warp, ends) >
                              log_likelihood(x, {}, ends) - kControlTuning.lead_of_no_warp;
    warps_.push_back(helps ? warp : Warp());
    add_column(x.unaryExpr(warps_.back()));
  }
  shrink(ends);
}

IVBANDIT_INLINE Matrix TreatmentResiduals::absorbed(Matrix table) const {
  if (rows_.levels.size() == 0) return table;
  table.rowwise() -= table.colwise().mean().eval();
  rows_.levels.absorb(table, Vector::Ones(table.rows()), 0);
  return table;
}

IVBANDIT_INLINE Matrix TreatmentResiduals::slopes_on(const MatrixIn& Q, const Matrix& table) const {
  return inner_products(Q, rows_.weights.asDiagonal() * table);
}

IVBANDIT_INLINE Matrix TreatmentResiduals::beyond_basis(Matrix table, Index columns) const {
  add_product(basis_.leftCols(columns), slopes_on(basis_.leftCols(columns), table), table, -1);
  return table;
}

IVBANDIT_INLINE Index TreatmentResiduals::extend(Matrix table) {
  constexpr double kNew = 1e-8;  // A column with a smaller share to itself adds only rounding.
  if (table.cols() == 0) return basis_.cols();
  table = beyond_basis(table, 1);
  const Vector norms = (roots_.asDiagonal() * table).colwise().norm();
  table = table * (norms.array() > 0).select(norms.cwiseInverse(), 0).matrix().asDiagonal();
  table = beyond_basis(absorbed(std::move(table)), basis_.cols());
  const PivotedCholesky cholesky(squares_of(roots_.asDiagonal() * table), {table.cols(), 0, kNew});
  basis_ = side_by_side(basis_, cholesky.whiten(table));
  return basis_.cols();
}

IVBANDIT_INLINE std::vector<Index> TreatmentResiduals::build_basis(const Execution& execution) {
  const Index room = std::max<Index>(roots_.size() / kControlTuning.rows_a_feature, 1);
  const Matrix C =
      flexible_columns(rows_.controls, std::min(kControlTuning.control_landmarks, room),
                       std::clamp(4 * room, room, kControlTuning.most_of_a_kind), execution);
  Matrix Z = rows_.instruments;
  Z.rowwise() -= Z.colwise().mean().eval();
  std::vector<Index> ends{extend(C), extend(Z)};
  ends.push_back(extend(
      flexible_columns(rows_.instruments, std::min(kControlTuning.instrument_landmarks, room),
                       std::min(kControlTuning.most_of_a_kind, room), execution)));
  Matrix products(Z.rows(),
                  std::min({Z.cols() * C.cols(), kControlTuning.most_first_products, room}));
  for (Index k = 0; k < products.cols(); ++k)
    products.col(k) = Z.col(k % Z.cols()).cwiseProduct(C.col(k / Z.cols()));
  ends.push_back(extend(std::move(products)));
  return ends;
}

IVBANDIT_INLINE Vector TreatmentResiduals::spread_of(const Vector& residual,
                                                     const std::vector<Index>& ends) const {
  const double rows = roots_.squaredNorm();
  const double usual = rows_.weights.dot(residual.cwiseAbs()) / rows;
  Vector spread = Vector::Ones(residual.size());
  if (!(usual > 0)) return spread;
  const Matrix sizes = absorbed(beyond_basis(residual.cwiseAbs() / usual, 1));
  const double variance = rows_.weights.dot(sizes.col(0).cwiseAbs2()) / rows;
  for (std::size_t b = 0; b < ends.size(); ++b) {
    const Index first = b == 0 ? 1 : ends[b - 1];
    if (ends[b] == first) continue;
    const auto Q = basis_.middleCols(first, ends[b] - first);
    const auto count = static_cast<double>(Q.cols());
    const Matrix slopes = slopes_on(Q, sizes);
    const double statistic = slopes.squaredNorm() / variance;
    if (statistic >
        count + kControlTuning.uneven_spread * std::sqrt(2 * count) + kControlTuning.uneven_spread)
      spread += (1 - count / statistic) * product(Q, slopes);
  }
  return spread.cwiseMax(kControlTuning.least_spread);
}

IVBANDIT_INLINE double TreatmentResiduals::log_likelihood(const Vector& x, const Warp& warp,
                                                          const std::vector<Index>& ends) const {
  const Vector residual = beyond_basis(absorbed(x.unaryExpr(warp)), basis_.cols());
  const Vector spread = spread_of(residual, ends);
  const Vector slopes = x.unaryExpr([&](double value) { return warp.slope(value); });
  const double rows = roots_.squaredNorm();
  return rows_.weights.dot(slopes.cwiseQuotient(spread).array().log().matrix()) -
         rows * std::log(roots_.cwiseProduct(residual.cwiseQuotient(spread)).norm());
}

IVBANDIT_INLINE Vector TreatmentResiduals::standardised(const Vector& centred) const {
  const double size = roots_.cwiseProduct(centred).norm();
  return size > 0 ? Vector(centred * roots_.norm() / size) : centred;
}

IVBANDIT_INLINE void TreatmentResiduals::add_column(const Vector& warped) {
  constexpr double kExplained = 1e-4;  // Of its deviation. Such a column is its own instrument.
  const Matrix centred = beyond_basis(warped, 1);
  const Matrix x = absorbed(centred);
  const auto size = [&](const Matrix& column) { return (roots_.asDiagonal() * column).norm(); };
  if (size(beyond_basis(x, basis_.cols())) > kExplained * size(centred))
    V_ = side_by_side(V_, x / size(centred));
}

IVBANDIT_INLINE void TreatmentResiduals::shrink(const std::vector<Index>& ends) {
  if (V_.cols() == 0) return;
  const double rows = roots_.squaredNorm();
  const double spare = std::max(
      rows - static_cast<double>(basis_.cols() + std::min(rows_.levels.size(), roots_.size() / 2)),
      1.0);
  const Matrix left = squares_of(roots_.asDiagonal() * beyond_basis(V_, basis_.cols()));
  V_ = beyond_basis(V_, ends[0]);
  explained_ = V_;
  Matrix moved = zeros(V_.cols(), V_.cols());
  Picks kept = Picks().run(0, ends[1]);
  for (std::size_t b = 1; b < ends.size(); ++b) {
    const Index count = ends[b] - ends[b - 1];
    if (count == 0) continue;
    const auto Q = basis_.middleCols(ends[b - 1], count);
    const Matrix slopes = shrunk_first_stage(slopes_on(Q, V_), left, spare);
    add_product(Q, slopes, V_, -1);
    moved += squares_of(slopes);
    if (b > 1 && !slopes.isZero(0)) kept.run(ends[b - 1], count);
  }
  moved_ = PivotedCholesky(moved, {V_.cols(), kCollinear}).rank();
  explained_ -= V_;
  Vector first_spread;
  for (Index j = 0; j < V_.cols(); ++j) {
    const Vector spread = spread_of(V_.col(j), ends);
    V_.col(j) = V_.col(j).cwiseQuotient(spread);
    if (j == 0) first_spread = spread;
    const Vector varying = spread.array() - 1;
    if (!varying.isZero(0)) spreads_ = side_by_side(spreads_, standardised(varying));
    explained_.col(j) = standardised(explained_.col(j));
  }
  basis_ =
      (first_spread.cwiseInverse().asDiagonal() * basis_(Eigen::indexing::all, Span<Index>(kept)))
          .eval();
  const Vector deviations = (roots_.asDiagonal() * V_).colwise().norm() / std::sqrt(rows);
  V_ = V_ * deviations.cwiseInverse().asDiagonal();
}

}  // namespace ivbandit::detail
