#pragma once

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/substitution.hpp"
#include "ivbandit/model/marginal_likelihood.hpp"
#include "ivbandit/model/tensor_features.hpp"

namespace ivbandit::detail {

inline Picks present_of(const Vector& variances) {
  Picks present;
  for (Index k = 0; k < variances.size(); ++k) {
    if (variances[k] > 0) present.push_back(k);
  }
  return present;
}

IVBANDIT_INLINE Integrated::Integrated(const Matrix& whole, const Vector& variances,
                                       const Picks& kept, const Execution& execution)
    : form(picked(whole, kept)) {
  const Picks present = present_of(variances);
  if (present.empty()) return;
  Matrix precision = picked(whole, present);
  for (Index k = 0; k < length(present); ++k) {
    precision(k, k) += 1 / variances[present[k]];
    log_determinant += std::log(variances[present[k]]);
  }
  const Matrix L = definite_root(precision, execution);
  log_determinant += detail::log_determinant(L);
  Matrix lost = picked(whole, kept, present);
  whiten_rows(L, lost, execution);
  add_product_transposed(lost, lost, form, -1);
}

IVBANDIT_INLINE MarginalLikelihood::MarginalLikelihood(const Model& model, double rows,
                                                       double within, const Execution& execution)
    : model_(model),
      pooled_(model.information(1)),
      rows_(rows),
      within_(within),
      execution_(execution) {
  if (model.trust)
    pooled_ += model.trust->tempered(model.sources.back().normal,
                                     model.prior_precision().cwiseInverse(), execution);
}

IVBANDIT_INLINE double MarginalLikelihood::operator()(const Vector& shared,
                                                      const Vector& own) const {
  const TensorFeatures& features = *model_.tensor;
  const Picks pairs = present_of(shared);
  const Index P = length(pairs);
  Matrix form = picked(pooled_, Picks(pairs).run(shared.size(), 1));
  Picks reached,
      places =
          Picks().none(P);  // The own coefficients that those pairs reach, and which each does.
  for (Index k = 0; k < P; ++k) {
    const Index i = features.context_of[pairs[k]];
    places[k] = std::find(reached.begin(), reached.end(), i) - reached.begin();
    if (places[k] == length(reached)) reached.push_back(i);
  }
  places.run(length(reached), 1);
  reached.run(own.size(), 1);

  double log_determinants = 0;
  Vector psi = Vector::Ones(P + 1);
  for (const KeyedSource& key : model_.keyed) {
    const Integrated left(*key.normal, own / key.noise, reached, execution_);
    log_determinants += left.log_determinant;
    for (Index k = 0; k < P; ++k) psi[k] = key.psi[features.action_of[pairs[k]]];
    for (Index l = 0; l <= P; ++l) {
      const double factor = psi[l] / key.noise;
      for (Index k = 0; k <= P; ++k)
        form(k, l) += factor * psi[k] * left.form(places[k], places[l]);
    }
  }
  const Integrated all = integrated_to_target(form, shared(Span<Index>(pairs)), execution_);
  if (model_.trust) return all.log_mass() - log_determinants / 2;
  const double squares = std::max(all.squares() + within_, Variance::kLeast * rows_);
  return -(rows_ * std::log(squares) + all.log_determinant + log_determinants) / 2;
}

}  // namespace ivbandit::detail
