// The first stage of a control function: what the instruments leave unexplained of the treatments.
#pragma once

#include <vector>

#include "ivbandit/base/execution.hpp"
#include "ivbandit/data/level_rows.hpp"
#include "ivbandit/evidence/control/warp.hpp"
#include "ivbandit/linalg/picks.hpp"

namespace ivbandit::detail {

// More would crowd the rows with terms.
inline constexpr Index kMostTreatments = 8;

// Whether a column takes so many values that its residual can stand for a hidden variable.
bool is_continuous(MatrixView table, Index column);

// Features of some columns, without the constant. There are at most `most` of each kind.
Matrix flexible_columns(MatrixView table, Index landmarks, Index most, const Execution& execution);

// Each table has a row for each row of a log. With no treatments there is nothing to control for.
struct FirstStageRows {
  RowMatrix treatments, instruments, controls;
  Vector weights;
  LevelRows levels;
};

class TreatmentResiduals {
 public:
  TreatmentResiduals(const FirstStageRows& rows, const Execution& execution);

  // (n, any): one for each treatment that is not wholly explained, with variance 1.
  const Matrix& residuals() const { return V_; }
  // (n, any): what the instruments explain of each of those treatments, with variance 1 or 0.
  const Matrix& explained() const { return explained_; }
  // (n, any): the standardised spread of each residual whose spread varies.
  const Matrix& spreads() const { return spreads_; }
  // (n, m): the residuals are in error by  basis N(0, I).
  const Matrix& basis() const { return basis_; }
  const std::vector<Warp>& warps() const { return warps_; }
  // Whether the instruments move the treatments by more than chance, in as many ways as there are.
  bool moves_every_treatment() const { return moved_ == V_.cols(); }

 private:
  // Without what the levels explain. Rows that have no weight keep their values.
  Matrix absorbed(Matrix table) const;
  Matrix slopes_on(const MatrixIn& Q, const Matrix& table) const;
  Matrix beyond_basis(Matrix table, Index columns) const;

  // Appends orthonormal columns for what is new in these, and returns the basis' new size.
  Index extend(Matrix table);

  // The controls, the instruments, their curves, and their products with the controls. Returns
  // where each of those blocks ends.
  std::vector<Index> build_basis(const Execution& execution);

  // The size of a residual as the first stage's blocks predict it, over its mean size. A hidden
  // variable is revealed by the residual over that.
  Vector spread_of(const Vector& residual, const std::vector<Index>& ends) const;

  // Of a treatment, if its warped residual is normal, with the spread above.
  double log_likelihood(const Vector& x, const Warp& warp, const std::vector<Index>& ends) const;
  Vector standardised(const Vector& centred) const;
  void add_column(const Vector& warped);

  // From the treatments to their residuals. A block of instruments that explains no more than
  // chance would is dropped.
  void shrink(const std::vector<Index>& ends);

  const FirstStageRows& rows_;
  Vector roots_;
  Matrix V_;
  Matrix explained_, spreads_;
  Matrix basis_;
  std::vector<Warp> warps_;
  Index moved_ = 0;
};

}  // namespace ivbandit::detail
