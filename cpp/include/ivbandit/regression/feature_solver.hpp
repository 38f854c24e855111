// Dual IV in feature form: linear in the rows, which it sees once and does not keep.
#pragma once

#include <utility>

#include "ivbandit/kernels/feature_map.hpp"
#include "ivbandit/linalg/ridge.hpp"
#include "ivbandit/regression/sample.hpp"
#include "ivbandit/regression/whitening.hpp"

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

  void add(const Sample& sample, const Execution& execution = {}) {
    const auto fill = [&](Index first, MatrixOut out) {  // [psi, phi, y]
      const Sample rows = sample.segment(first, out.rows());
      dual_.transform(Matrix(rows.Z.matrix()), out.leftCols(dual_.size()));
      primal_.transform(Matrix(rows.X.matrix()), out.middleCols(dual_.size(), primal_.size()));
      out.rightCols<1>() = rows.y.vector();
    };
    accumulate(moments_, sample.size(), sample.weights, fill, execution);
  }

  KernelFunction solve(const Lambdas& lambdas, const Execution& execution = {}) const {
    const Whitening whitening(moments_, dual_.size(), lambdas.dual, execution);
    const Matrix Ab = whitening.cross(moments_, execution).transpose();
    return {primal_,
            solve_ridge(Ab.leftCols(primal_.size()), Ab.rightCols<1>(), lambdas.primal, execution)};
  }

  void clear() { moments_.clear(); }
  double weight() const { return moments_.weight(); }
  const FeatureMap& primal() const { return primal_; }
  const FeatureMap& dual() const { return dual_; }

 private:
  FeatureMap primal_;
  FeatureMap dual_;
  Moments moments_;
};

}  // namespace ivbandit::detail
