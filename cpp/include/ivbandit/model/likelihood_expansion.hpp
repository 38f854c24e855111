// A likelihood from an exponential family as evidence. The posterior is then Laplace's, at the
// mode.
#pragma once

#include "ivbandit/model/expansion.hpp"
#include "ivbandit/model/likelihood.hpp"

namespace ivbandit::detail {

// A Newton decrement below this leaves theta exact to rounding.
inline constexpr double kConverged = 1e-12;

class LikelihoodExpansion final : public Expansion {
 public:
  // The model has the prior, and whatever other evidence there is. Its variances must not change.
  LikelihoodExpansion(const Model& model, Likelihood likelihood, Vector start,
                      double tolerance = kConverged);

  Limits limits() const override;
  void plan(Model& model, bool has_moved, Steps& steps) override;
  Move measure(const Model& model, ModelFit& fit) override;
  std::optional<double> loss(double share) const override;
  void advance(double share) override;

 private:
  double loss_at(const Vector& theta) const;

  Likelihood likelihood_;
  double tolerance_;
  // The rest of the model has the loss  theta' precision theta / 2 - slope . theta.
  Matrix precision_;
  Vector slope_;
  Vector theta_, step_;
  double loss_;
  mutable double tried_loss_ = 0;  // That of the share which was asked for last.
};

}  // namespace ivbandit::detail
