// The width of GKB-UCB's published confidence set, kept in step with the fits and the arms.
#pragma once

#include "ivbandit/evidence/points/tallies.hpp"
#include "ivbandit/model/confidence.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

class Certificate {
 public:
  // The bound on the kernel is found from the arms.
  explicit Certificate(const theory::Bounds& bounds) : bounds_(bounds) { bounds_.kernel = 0; }

  void record_fit() { stale_ = true; }

  // Gives the posterior the width that belongs to the last converged fit. K is the largest
  // sqrt(k(x, x)) so far, and `offered` holds k(x, x) for the arms of this round.
  void certify(Posterior& posterior, const Tallies& tallies, const Vector& offered);

 private:
  friend struct Stored<Certificate>;

  theory::Bounds bounds_;
  bool stale_ = true;
};

}  // namespace ivbandit::detail
