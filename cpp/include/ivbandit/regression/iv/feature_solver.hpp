// Dual IV in feature form: linear in the rows, which it sees once and does not keep.
#pragma once

#include <utility>

#include "ivbandit/data/sample.hpp"
#include "ivbandit/kernels/feature_map.hpp"
#include "ivbandit/linalg/ridge.hpp"
#include "ivbandit/regression/iv/control_terms.hpp"
#include "ivbandit/regression/iv/whitening.hpp"

namespace ivbandit::detail {

struct Lambdas {
  double dual = 0;
  double primal = 0;
};

// With  C = E[psi psi'],  B = E[psi phi'],  r = E[psi y]  and  G = (C + lambda_dual I)^-1:
//
//   beta = (B' G B + lambda_primal I)^-1 B' G r,      f(x) = beta . phi(x)
//
// Whitened, that is ridge regression of  b = E[q y]  on  A = E[q phi'].
class FeatureSolver {
 public:
  FeatureSolver() = default;
  FeatureSolver(FeatureMap primal, FeatureMap dual)
      : primal_(std::move(primal)),
        dual_(std::move(dual)),
        moments_(dual_.size() + primal_.size() + 1, dual_.size()) {}

  // Keeps every second moment, and those of the control terms too, as tuning needs.
  FeatureSolver(FeatureMap primal, FeatureMap dual, ControlTerms controls)
      : primal_(std::move(primal)), dual_(std::move(dual)), controls_(std::move(controls)) {
    const Index size = dual_.size() + controls_.size() + primal_.size() + 1;
    moments_ = Moments(size, size);
  }

  // out: (n, moments().size()), as [psi, control terms, phi, y].
  void write_rows(const Sample& rows, MatrixOut out) const {
    const Matrix X = rows.X.matrix();
    auto psi = out.leftCols(dual_.size());
    dual_.transform(Matrix(rows.Z.matrix()), psi);
    controls_.transform(psi, X, out.middleCols(dual_.size(), controls_.size()));
    primal_.transform(X, out.middleCols(dual_.size() + controls_.size(), primal_.size()));
    out.rightCols<1>() = rows.y.vector();
  }

  // Whitening landmark features takes as long as summing them. So where there are many rows, and
  // the digits allow, their sums are whitened instead.
  void add(const Sample& sample, const Execution& execution = {}) {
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

  KernelFunction solve(const Lambdas& lambdas, const Execution& execution = {}) const {
    const Whitening whitening(moments_, dual_.size(), lambdas.dual, execution);
    const Matrix Ab =
        whitening.cross(moments_, execution).bottomRows(primal_.size() + 1).transpose();
    return {primal_,
            solve_ridge(Ab.leftCols(primal_.size()), Ab.rightCols<1>(), lambdas.primal, execution)};
  }

  // The same sums over other features of f. It needs every second moment.
  FeatureSolver carried_to(FeatureMap primal, const Execution& execution = {}) const {
    const Index before = dual_.size() + controls_.size();
    AffineMap map = AffineMap::zero(before + primal.size() + 1, moments_.size());
    map.set(0, 0, AffineMap::identity(before));
    map.set(before, before, {carry_map(primal_, primal), Vector::Zero(primal.size())});
    map.set(before + primal.size(), moments_.size() - 1, AffineMap::identity(1));
    FeatureSolver result(std::move(primal), dual_, controls_);
    result.moments_ = moments_.mapped(map, map.shift.size(), execution);
    return result;
  }

  void merge(const Moments& more) { moments_.merge(more); }
  void clear() { moments_.clear(); }
  const Moments& moments() const { return moments_; }
  double weight() const { return moments_.weight(); }
  const FeatureMap& primal() const { return primal_; }
  const FeatureMap& dual() const { return dual_; }

 private:
  friend struct Stored<FeatureSolver>;

  void add_rows(const Sample& sample, const Execution& execution) {
    const auto fill = [&](Index first, MatrixOut out) {
      write_rows(sample.segment(first, out.rows()), out);
    };
    accumulate(moments_, sample.size(), sample.sample_weight, fill, execution);
  }

  FeatureMap primal_;
  FeatureMap dual_;
  ControlTerms controls_;
  Moments moments_;
};

}  // namespace ivbandit::detail
