#pragma once

#include "ivbandit/evidence/iv/feature_solver.hpp"
#include "ivbandit/evidence/iv/whitening.hpp"
#include "ivbandit/linalg/ridge.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void FeatureSolver::write_rows(const Sample& rows, MatrixOut out) const {
  const Matrix X = rows.X.matrix();
  auto psi = out.leftCols(dual_.size());
  dual_.transform(Matrix(rows.Z.matrix()), psi);
  controls_.transform(psi, X, out.middleCols(dual_.size(), controls_.size()));
  primal_.transform(X, out.middleCols(dual_.size() + controls_.size(), primal_.size()));
  out.rightCols<1>() = rows.y.vector();
}

IVBANDIT_INLINE void FeatureSolver::add(const Sample& sample, const Execution& execution) {
  const auto can_wait = [&](const FeatureMap& map, bool squared) {
    constexpr double kMostMagnification = 1e7;  // It leaves nine digits.
    constexpr Index kRowsAFeature = 8;          // With fewer, whitening the sums costs as much.
    const auto& landmarks = map.landmarks();
    return landmarks && landmarks->triangle.size() > 0 &&
           sample.size() >= kRowsAFeature * moments_.size() &&
           (!squared || landmarks->magnification(execution) <= kMostMagnification);
  };
  const bool dual_waits = controls_.size() == 0 && can_wait(dual_, true);
  const bool primal_waits = can_wait(primal_, moments_.leading() > dual_.size());
  if (!dual_waits && !primal_waits) return add_rows(sample, execution);

  FeatureSolver raw = *this;
  raw.clear();
  const Matrix dual_triangle = dual_waits ? raw.dual_.take_triangle() : Matrix();
  const Matrix primal_triangle = primal_waits ? raw.primal_.take_triangle() : Matrix();
  raw.add_rows(sample, execution);
  raw.moments_.whiten(dual_.size() - dual_triangle.rows(), dual_triangle, execution);
  raw.moments_.whiten(moments_.size() - 1 - primal_triangle.rows(), primal_triangle, execution);
  moments_.merge(raw.moments_);
}

IVBANDIT_INLINE KernelFunction FeatureSolver::solve(const Lambdas& lambdas,
                                                    const Execution& execution) const {
  const Whitening whitening(moments_, dual_.size(), lambdas.dual, execution);
  const Matrix Ab = whitening.cross(moments_, execution).bottomRows(primal_.size() + 1).transpose();
  return {primal_,
          solve_ridge(Ab.leftCols(primal_.size()), Ab.rightCols<1>(), lambdas.primal, execution)};
}

IVBANDIT_INLINE FeatureSolver FeatureSolver::carried_to(FeatureMap primal,
                                                        const Execution& execution) const {
  const Index before = dual_.size() + controls_.size();
  AffineMap map = AffineMap::zero(before + primal.size() + 1, moments_.size());
  map.set(0, 0, AffineMap::identity(before));
  map.set(before, before, {carry_map(primal_, primal), Vector::Zero(primal.size())});
  map.set(before + primal.size(), moments_.size() - 1, AffineMap::identity(1));
  FeatureSolver result(std::move(primal), dual_, controls_);
  result.moments_ = moments_.mapped(map, map.shift.size(), execution);
  return result;
}

IVBANDIT_INLINE void FeatureSolver::add_rows(const Sample& sample, const Execution& execution) {
  const auto fill = [&](Index first, MatrixOut out) {
    write_rows(sample.segment(first, out.rows()), out);
  };
  accumulate(moments_, sample.size(), sample.sample_weight, fill, execution);
}

}  // namespace ivbandit::detail
