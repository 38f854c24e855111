// A few hashes by which a log can be recognised as one that a policy learnt from.
#pragma once

#include <vector>

#include "ivbandit/base/random.hpp"

namespace ivbandit::detail {

// Single rewards recur by chance, but a stretch of them in order does not. Each change of reward
// ends a stretch of the last 32 changes, and the least of those stretches' hashes are kept.
class RewardTrace {
 public:
  void add(double reward);
  void merge(const RewardTrace& other);

  // Whether some stretch of these rewards was added.
  bool recognises(Span<double> rewards) const;

 private:
  friend struct Stored<RewardTrace>;

  static constexpr Index kKept = 64;

  // Whether the reward ends a stretch.
  bool advance(double reward);

  Index stretch() const { return static_cast<Index>(scramble(rolling_)); }

  std::vector<Index> least_;
  std::uint64_t rolling_ = 0;
  double last_ = 0;
  Index repeats_ = 0;
  Index changes_ = 0;
};

}  // namespace ivbandit::detail
