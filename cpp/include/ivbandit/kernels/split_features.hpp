// Polynomial features of many contexts and the same K arms, as a product of the two:
//
//   phi_j([c_i, a_k]) = contexts(i, base(j)) arms(k, j)
//
// The context has far fewer monomials than there are features, and all arms share them. The
// features' centre is left out, as it is the same for every arm.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/kernels/features.hpp"
#include "ivbandit/linalg/scratch.hpp"

namespace ivbandit::detail {

// It holds working memory only. The order is set_arms, set_coefficients, set_contexts, evaluate;
// the last two may repeat.
class SplitFeatures {
 public:
  // actions: (K, da).  Returns false for a map that does not split.
  bool set_arms(const Features& features, Index context_columns, MatrixView actions);
  void set_coefficients(const VectorIn& coefficients);

  // given: (n, dc), or empty.
  void set_contexts(MatrixView given, Index n);

  // out = intercept + coefficients . phi: (n, K), row-major.
  void evaluate(double intercept, double* out);

  Index base(Index feature) const { return base_[feature]; }
  Scratch::Block contexts() { return contexts_.matrix(rounds_, bases()); }   // (n, bases)
  Scratch::Block arms() { return arms_.matrix(arm_count_, length(base_)); }  // (K, features)

 private:
  Index bases() const { return 1 + length(context_links_); }  // The first is the constant.

  Index rounds_ = 0;
  Index arm_count_ = 0;
  std::vector<Index> base_;
  std::vector<std::pair<Index, Index>> context_links_;  // Each is an earlier base times a column.
  Scratch contexts_, arms_, weights_;
};

}  // namespace ivbandit::detail
