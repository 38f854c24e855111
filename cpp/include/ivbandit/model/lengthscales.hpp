// Learns the default kernel's length scales by climbing a marginal likelihood.
#pragma once

#include <functional>

#include "ivbandit/kernels/default_kernel.hpp"
#include "ivbandit/model/priors.hpp"
#include "ivbandit/model/solver.hpp"

namespace ivbandit::detail {

// Given some features and their values F on the tuning rows: d log evidence / dF.
using EvidenceSlope = std::function<Matrix(const Features&, const Matrix&)>;

// Sign-based steps (Rprop) need no line search, and do not mind that the landmarks change.
// `firmness` multiplies the precision of the prior on the length scales.
void tune_lengthscales(DefaultKernel& kernel, const MatrixIn& X, const EvidenceSlope& slope,
                       Index steps, const Execution& execution = {}, double firmness = 1);

// d log evidence / dA for a source  B ~ N(A theta, noise I),  given the posterior of theta.
Matrix source_slope(const MatrixIn& A, const MatrixIn& B, const MatrixIn& mean,
                    const MatrixIn& covariance, double noise);

// Weighted rows with their weighted means taken out, and whatever other columns explain.
class RowSpace {
 public:
  // weights: (n).  nuisance: (n, any).
  explicit RowSpace(const Vector& weights, const Matrix& nuisance = {});
  double weight() const;
  double rows() const { return weight() - static_cast<double>(removed_.cols()); }
  Matrix operator()(const MatrixIn& F) const;
  Matrix adjoint(const Matrix& G) const;

  // The same as operator(), with each column then scaled to a mean square of 1.
  Matrix standardised(const MatrixIn& Y) const;

 private:
  Matrix without(Matrix F) const;

  Vector roots_;
  Matrix removed_;  // Orthonormal columns.
};

// Kernel ridge regression of some targets, as a model whose evidence can be climbed.
class RegressionEvidence {
 public:
  // targets: (n, any), already in the row space.
  RegressionEvidence(RowSpace space, Matrix targets, Variance noise = kPriors.tuning_noise);
  Model fit(const Features& features, const Matrix& F, Index steps);
  Matrix operator()(const Features& features, const Matrix& F);

 private:
  RowSpace space_;
  Matrix targets_;
  Variance noise_;
  Matrix rows_;
  Variances variances_;
  ModelFit posterior_;
};

// The rows on which a policy tunes its default kernel.
struct TuningProblem {
  Matrix X;
  RegressionEvidence evidence;
  double firmness = 1;
};

}  // namespace ivbandit::detail
