// Dual IV in feature form: linear in the rows, which it sees once and does not keep.
#pragma once

#include <utility>

#include "ivbandit/data/sample.hpp"
#include "ivbandit/evidence/iv/control_terms.hpp"
#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/kernels/feature_map.hpp"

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
  void write_rows(const Sample& rows, MatrixOut out) const;

  // Whitening landmark features takes as long as summing them. So where there are many rows, and
  // the digits allow, their sums are whitened instead.
  void add(const Sample& sample, const Execution& execution = {});
  KernelFunction solve(const Lambdas& lambdas, const Execution& execution = {}) const;

  // The same sums over other features of f. It needs every second moment.
  FeatureSolver carried_to(FeatureMap primal, const Execution& execution = {}) const;

  void merge(const Moments& more) { moments_.merge(more); }
  void clear() { moments_.clear(); }
  const Moments& moments() const { return moments_; }
  double weight() const { return moments_.weight(); }
  const FeatureMap& primal() const { return primal_; }
  const FeatureMap& dual() const { return dual_; }

 private:
  friend struct Stored<FeatureSolver>;

  void add_rows(const Sample& sample, const Execution& execution);

  FeatureMap primal_;
  FeatureMap dual_;
  ControlTerms controls_;
  Moments moments_;
};

}  // namespace ivbandit::detail
