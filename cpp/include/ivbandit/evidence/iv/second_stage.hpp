// The likelihood of f, given the instruments' moments and, with less trust, what they leave over.
#pragma once

#include <vector>

#include "ivbandit/model/lengthscales.hpp"

namespace ivbandit::detail {

// Two sources, with theta = [gamma, delta, beta] and everything centred, in standard units:
//
//   moments:    b      ~ N(A beta, var(y - f) I)                            always valid
//   leftovers:  y_left ~ N(phi_left (beta + delta) + c_left gamma, s2 I)    a control function
//
// "left" is what z does not explain, c the control terms, and delta the bias that the confounder
// adds. The linear part of delta is free, so the instruments alone identify trends. The evidence
// sets the size of the rest. Where that is small, the leftovers show the shape of f far more
// sharply than the moments can; where it is large, they drop out and plain dual IV remains.
//
// Coarse instruments give too few moments to tell a curve from its bias. The confounder is then
// taken to be `separable`: it acts through v alone, and delta is linear.
struct SecondStage {
  Matrix Ab;         // (m, D + 1), as sums.
  Matrix squares;    // Of [phi, y].
  Matrix leftovers;  // Sums of squares of what z leaves of [c, phi, y]. Empty: moments alone.
  double rows = 0;
  double dual_degrees_of_freedom = 0;
  bool separable = false;

  Index features() const { return Ab.cols() - 1; }
  Index controls() const { return leftovers.size() == 0 ? 0 : leftovers.cols() - Ab.cols(); }
  Index nuisance() const { return leftovers.size() == 0 ? 0 : controls() + features(); }

  // (controls + D, P): the leftovers' own coefficients [gamma, beta + delta], from theta.
  Matrix leftover_part(const MatrixIn& theta) const;
  Model model(const std::vector<Index>& groups) const;
};

// The second stage on the tuning rows, as a model whose evidence can be climbed.
class SecondStageEvidence {
 public:
  // In the row space: y (n, 1), standardised; Q (n, m), whitened dual features; controls (n, any).
  SecondStageEvidence(RowSpace space, Matrix y, Matrix Q, Matrix controls, bool use_leftovers,
                      bool separable);
  Matrix operator()(const Features& features, const Matrix& F);

 private:
  RowSpace space_;
  Matrix y_;
  Matrix Q_;
  Matrix controls_;
  bool use_leftovers_;
  bool separable_;
  Variances variances_;
};

}  // namespace ivbandit::detail
