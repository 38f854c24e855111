// Random numbers that follow from a seed and their place alone, with no branch, so that all lanes
// of a vector draw at once. The includer has as_real, as_bits and root_of for its Real and Bits.

template <typename Real>
struct Pair {
  Real first, second;
};

// The place-th output of SplitMix64.
template <typename Bits>
EIGEN_ALWAYS_INLINE Bits bits_at(Bits seed, Index place) {
  return scrambled(seed + static_cast<std::uint64_t>(place) * kGoldenRatioBits);
}

// On [1, 2), from the low 52 bits.
template <typename Bits>
EIGEN_ALWAYS_INLINE auto from_mantissa(Bits bits) {
  return as_real((bits & std::uint64_t{0x000fffffffffffff}) | std::uint64_t{0x3ff0000000000000});
}

// Of a positive number, to twelve digits:  k log 2 + 2 atanh((m - 1) / (m + 1))  for x = 2^k m.
template <typename Real>
EIGEN_ALWAYS_INLINE Real logarithm(Real x) {
  constexpr std::uint64_t kRootOfHalf = 0x3fe6a09e667f3bcd;  // m lies between it and its inverse.
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  const auto shifted = as_bits(x) + (kOne - kRootOfHalf);
  const Real k = (from_mantissa(shifted >> 52U) - 1.0) * 0x1p52 - 1023.0;
  const Real m = as_real((shifted & std::uint64_t{0x000fffffffffffff}) + kRootOfHalf);
  const Real s = (m - 1.0) / (m + 1.0), q = s * s, r = q * q;
  const Real even = 2.0 + r * (2.0 / 5 + r * (2.0 / 9 + r * (2.0 / 13)));
  const Real odd = 2.0 / 3 + r * (2.0 / 7 + r * (2.0 / 11 + r * (2.0 / 15)));
  return k * 0.6931471805599453 + s * (even + q * odd);
}

// Two independent normal numbers, by Box and Muller's method. It takes the places `place` and the
// next. The angle lies within a quarter turn; a random swap and random signs spread it over all.
template <typename Bits>
EIGEN_ALWAYS_INLINE auto normals_at(Bits seed, Index place) {
  const Bits turn = bits_at(seed, place + 1);
  const auto radius = root_of(-2.0 * logarithm(2.0 - from_mantissa(bits_at(seed, place))));
  const auto x = (from_mantissa(turn) - 1.5) * 1.5707963267948966, q = x * x;
  const auto sine =
      x + x * q *
              (-1.0 / 6 +
               q * (1.0 / 120 + q * (-1.0 / 5040 + q * (1.0 / 362'880 + q * (-1.0 / 39'916'800)))));
  const auto cosine =
      1.0 + q * (-1.0 / 2 +
                 q * (1.0 / 24 + q * (-1.0 / 720 + q * (1.0 / 40'320 + q * (-1.0 / 3'628'800)))));
  const Bits across = as_bits(radius * cosine) ^ (turn & (std::uint64_t{1} << 63U));
  const Bits along = as_bits(radius * sine);
  const Bits swap = (across ^ along) & (std::uint64_t{0} - ((turn >> 62U) & std::uint64_t{1}));
  return Pair<decltype(as_real(seed))>{as_real(across ^ swap), as_real(along ^ swap)};
}

// One try of Marsaglia and Tsang's method, for a gamma number whose shape is at least 1.
template <typename Real>
struct GammaTry {
  Real normal, uniform;
  Real value;
  Real margin;  // If it is positive, the value is accepted. Otherwise settled_gamma decides.
};

// The scale of that try's normal number.
template <typename Real>
EIGEN_ALWAYS_INLINE Real gamma_step(Real shape) {
  return 1.0 / root_of(9.0 * shape - 3.0);
}

// With t = step normal, the chance of acceptance is at least  1 - (t normal)^2 / (12 min(1 + t,
// 1)).
template <typename Real>
EIGEN_ALWAYS_INLINE GammaTry<Real> try_gamma(Real shape, Real step, Real normal, Real uniform) {
  const Real t = step * normal, root = 1.0 + t, product = t * normal;
  const Real least = t < 0.0 ? root : 1.0 + Real{};
  return {normal, uniform, (shape - 1.0 / 3) * (root * root * root),
          12.0 * (1.0 - uniform) * least - product * product};
}

inline constexpr Index kPlacesABeta = 3;

// A beta number is x / (x + y) for the gamma numbers of its two shapes.
template <typename Real, typename Bits>
EIGEN_ALWAYS_INLINE Pair<GammaTry<Real>> try_beta(const Pair<Real>& shapes, const Pair<Real>& steps,
                                                  Bits seed, Index place) {
  const Pair<Real> normals = normals_at(seed, place);
  const Bits halves = bits_at(seed, place + 2);
  return {
      try_gamma(shapes.first, steps.first, normals.first,
                from_mantissa((halves >> 32U) << 20U) - 1.0),
      try_gamma(shapes.second, steps.second, normals.second, from_mantissa(halves << 20U) - 1.0)};
}

// 1 + successes and 1 + failures, after `count` trials of which a share `mean` succeeded.
template <typename Real>
EIGEN_ALWAYS_INLINE Pair<Real> beta_shapes(Real mean, Real count) {
  return {1.0 + mean * count, 1.0 + (1.0 - mean) * count};
}
