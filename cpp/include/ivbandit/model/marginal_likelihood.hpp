// The likelihood of some evidence once its coefficients are integrated out over their prior.
//
// A form is  [A b]' [A b] / noise,  over [coefficients, the target]. A coefficient whose prior
// variance is 0 is absent.
#pragma once

#include "ivbandit/model/model.hpp"

namespace ivbandit::detail {

// With S the coefficients that are present, V their variances and F the form:
struct Integrated {
  Matrix form;                 // F - F[., S] (F[S, S] + V^-1)^-1 F[S, .]
  double log_determinant = 0;  // of I + V F[S, S]

  // The form keeps these of its variables.
  Integrated(const Matrix& whole, const Vector& variances, const Picks& kept,
             const Execution& execution);

  // The logarithm of the marginal likelihood, up to a constant. The target must be kept last.
  double log_mass() const { return -(squares() + log_determinant) / 2; }
  double squares() const { return form(form.rows() - 1, form.cols() - 1); }
};

inline Integrated integrated_to_target(const Matrix& form, const Vector& variances,
                                       const Execution& execution) {
  return {form, variances, Picks().run(variances.size(), 1), execution};
}

// The marginal likelihood of a model over tensor features, under other priors than its own.
class MarginalLikelihood {
 public:
  // The sources hold so many rows, and leave out these squares, over their noise, of rewards that
  // share a row. The model must outlive this.
  MarginalLikelihood(const Model& model, double rows, double within, const Execution& execution);

  // Its logarithm, for these variances of theta and of each key's own coefficients. A simpler model
  // leaves more to the noise, so the noise is multiplied by whatever suits it best. The noise of a
  // log stays as it is.
  double operator()(const Vector& shared, const Vector& own) const;

  double rows() const { return rows_; }

 private:
  const Model& model_;
  Matrix pooled_;
  double rows_, within_;
  const Execution& execution_;
};

}  // namespace ivbandit::detail
