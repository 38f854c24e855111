// Each draw_round writes one round, and returns its shock, from which reward_of makes the reward of
// any arm. Real is a double or a vector of them, and Source is a generator of those.

template <typename Real>
struct SceneRow {
  Real *context, *instrument, *means;
};

template <typename Real, typename Source>
EIGEN_ALWAYS_INLINE Real further_noise(const formulas::Context& world, Real hidden,
                                       Source& random) {
  return world.noise > 0 ? hidden + world.noise * random.normal() : hidden;
}

template <typename Real, typename Source>
EIGEN_ALWAYS_INLINE Real draw_round(const formulas::CubicRound& world, const Real* parameters,
                                    Source& random, const SceneRow<Real>& out) {
  const Real e = std::sqrt(0.1) * random.normal();
  Real shared{};
  for (Index j = 0; j < 2; ++j) {
    const Real z = out.instrument[j] = random.uniform();
    const Real c = out.context[j] = world.rho * z + (1 - world.rho) * e;
    shared += parameters[j] * c;
  }
  for (Index a = 0; a < world.arms; ++a) {
    const Real base = parameters[2 + a] + shared;
    out.means[a] = base * base * base;
  }
  return further_noise(world, e, random);
}

template <typename Real, typename Source>
EIGEN_ALWAYS_INLINE Real draw_round(const formulas::CrossingRound& world, const Real* parameters,
                                    Source& random, const SceneRow<Real>& out) {
  const Real half_e = random.normal() / 2.0;
  for (Index j = 0; j < 2; ++j) {
    const Real z = out.instrument[j] = -1.0 + 2.0 * random.uniform();
    out.context[j] = world.rho * z + (1 - world.rho) * half_e;
  }
  const Real c = out.context[0], d = out.context[1];
  const Real first = 2.0 * (c * parameters[0] + d * parameters[2]);
  const Real second = 2.0 * (c * parameters[1] + d * parameters[3]);
  for (Index a = 0; a < world.arms; ++a) {
    const Real u = parameters[4 + 2 * a], v = parameters[5 + 2 * a];
    out.means[a] = (first * u + second * v) + (c * c + d * d) - 0.3 * (u * u + v * v);
  }
  return further_noise(world, half_e, random);
}

template <typename Real, typename Source>
EIGEN_ALWAYS_INLINE Real draw_round(const formulas::LinesRound& world, const Real* /*parameters*/,
                                    Source& random, const SceneRow<Real>& out) {
  const Real x = out.context[0] = random.normal();
  const Real error = random.normal();
  if (world.skips_mess) random.skip_two_normals();
  out.means[0] = x / 2.0;
  out.means[1] = -x / 2.0;
  out.means[2] = 0.2 + Real{};
  return error;
}

template <typename Real, typename Source>
EIGEN_ALWAYS_INLINE Real draw_round(const formulas::ClicksRound& world, const Real* parameters,
                                    Source& random, const SceneRow<Real>& out) {
  for (Index a = 0; a < world.arms; ++a) out.means[a] = parameters[a];
  return random.uniform();
}

template <typename Formula, typename Real>
EIGEN_ALWAYS_INLINE Real reward_of(const Formula& /*world*/, Real mean, Real shock) {
  if constexpr (std::is_same_v<Formula, formulas::ClicksRound>) {
    return shock < mean ? 1.0 + Real{} : Real{};
  } else {
    return mean + shock;
  }
}
