// Turns an explorer's probabilities for one arm into a slate of k, whose probabilities are known
// exactly.
#pragma once

#include <vector>

#include "ivbandit/base/random.hpp"
#include "ivbandit/data/rounds.hpp"

namespace ivbandit::detail {

// The arms take up inclusion probability at the rates that the explorer gives them. One that
// reaches 1 is ruled out, and the explorer is asked again, until the total is k.
//
// The arms then lie side by side on [0, k), each as long as its inclusion probability, the surest
// first. For one uniform u, place j gets the arm at u + j (Madow's systematic sampling). So the
// probability of an arm at a place is its overlap with [j, j + 1). Some slates are shuffled, which
// shows how much each place is seen, and lets a log value other orders.
class SlatePlan {
 public:
  // For one round. These shares of the slates are shuffled, and are uniform among all arms.
  SlatePlan(const Rounds& round, Index places, double shuffled, double uniform);

  bool is_full() const;
  // (1, K): the arms that can still take more.
  MatrixView available() const { return open_; }
  // probabilities: (K), the explorer's among those.
  void fill(Span<double> probabilities);

  // Once it is full.  out: (k, K), row-major.
  void write_probabilities(double* out) const;

  struct Drawn {
    std::vector<Index> arms;
    bool is_shuffled = false;
  };
  Drawn draw(Random& random) const;

 private:
  Index places_;
  double shuffled_, uniform_;
  std::vector<double> open_, included_;
  std::vector<Index> order_;  // The arms on offer. The first are sure.
  Index sure_ = 0;
  double total_ = 0;
};

}  // namespace ivbandit::detail
