// The arithmetic of exploring, for one round of K arms. Real is a double, or a vector with one run
// in each lane, so nothing here may branch on a Real. Each instruction set includes this file in a
// namespace of its own, as a template is compiled for the instruction set of its definition.

template <typename Real>
EIGEN_ALWAYS_INLINE Real constant(double value) {
  return value - Real{};
}

template <typename Real>
EIGEN_ALWAYS_INLINE Real highest_of(const Real* values, Index K) {
  Real highest = values[0];
  for (Index a = 1; a < K; ++a) highest = values[a] > highest ? values[a] : highest;
  return highest;
}

// How many of the values are at least `bar`.
template <typename Real>
EIGEN_ALWAYS_INLINE Real count_reaching(const Real* values, Index K, Real bar) {
  Real count{};
  for (Index a = 0; a < K; ++a) count = values[a] < bar ? count : count + 1.0;
  return count;
}

// Shares a prize among the arms with the highest worth.
template <typename Real>
EIGEN_ALWAYS_INLINE void add_wins(const Real* worths, Index K, double prize, Real* out) {
  const Real highest = highest_of(worths, K);
  const Real share = prize / count_reaching(worths, K, highest);
  for (Index a = 0; a < K; ++a) out[a] = worths[a] < highest ? out[a] : out[a] + share;
}

// The least bound that ties with the highest to rounding. Such arms share the choice, so that none
// is favoured for its place.
template <typename Real>
EIGEN_ALWAYS_INLINE Real tied_with(Real highest) {
  constexpr double kRounding = 1e-13;
  return highest > 0.0 ? highest * (1 - kRounding) : highest * (1 + kRounding);
}

// From bounds to probabilities, in place.
template <typename Real>
EIGEN_ALWAYS_INLINE void share_among_highest(Real* bounds, Index K) {
  const Real tied = tied_with(highest_of(bounds, K));
  const Real share = 1.0 / count_reaching(bounds, K, tied);
  for (Index a = 0; a < K; ++a) bounds[a] = bounds[a] < tied ? Real{} : share;
}

// p(a) = 1 / (K + gamma (best - score(a)))  over the arms that can be played, and the best arms
// share the rest equally. In place: scores in, probabilities out.
template <typename Real>
EIGEN_ALWAYS_INLINE void inverse_gap_weights(Real* scores, Index K, double gamma) {
  constexpr double kLeader = -1;
  const Real best = highest_of(scores, K);
  const Real leaders = count_reaching(scores, K, best);
  const Real playable =
      count_reaching(scores, K, constant<Real>(std::numeric_limits<double>::lowest()));
  Real rest = constant<Real>(1);
  for (Index a = 0; a < K; ++a) {
    // Halving first keeps the gap between two huge scores finite.
    const Real half_gap = best / 2.0 - scores[a] / 2.0;
    const Real weight =
        scores[a] == kUnavailable ? Real{} : 1.0 / (playable + 2.0 * (gamma * half_gap));
    rest = scores[a] < best ? rest - weight : rest;
    scores[a] = scores[a] < best ? weight : constant<Real>(kLeader);
  }
  const Real share = rest / leaders;
  for (Index a = 0; a < K; ++a) scores[a] = scores[a] == kLeader ? share : scores[a];
}

// The arm on which a uniform number falls. It is never one of probability 0.
template <typename Real>
EIGEN_ALWAYS_INLINE Real arm_at(const Real* probabilities, Index K, Real uniform) {
  Real arm{}, place{};
  for (Index a = 0; a < K; ++a, place += 1.0) {
    if constexpr (std::is_same_v<Real, double>) {
      if (uniform < 0) break;
    }
    const Real if_reached = probabilities[a] > 0.0 ? place : arm;
    arm = uniform < 0.0 ? arm : if_reached;
    uniform -= probabilities[a];
  }
  return arm;
}

// An arm's mean reward plus  radius / sqrt(count).  An arm without rewards is above all others.
template <typename Real>
EIGEN_ALWAYS_INLINE Real bound_by_count(Real mean, Real count, Real per_root_count, double radius) {
  constexpr double kUntried = 1e150;  // It stays finite when a value multiplies it.
  return count > 0.0 ? mean + radius * per_root_count : constant<Real>(kUntried);
}

// The probability of one of K arms, when a share epsilon of the rounds is played uniformly.
template <typename Real>
EIGEN_ALWAYS_INLINE Real dithered(Real probability, double epsilon, Index K) {
  return (1 - epsilon) * probability + epsilon / static_cast<double>(K);
}
