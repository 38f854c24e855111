// Real, the number of all lanes, and what every model does with it.

#if defined(__GNUC__) && defined(EIGEN_VECTORIZE)
inline constexpr Index kWidth = set::Vectors<double>::kLanes;
using Real = double __attribute__((vector_size(kWidth * sizeof(double))));
using Bits = std::uint64_t __attribute__((vector_size(kWidth * sizeof(double))));
EIGEN_ALWAYS_INLINE Real root_of(Real x) { return set::Vectors<double>::sqrt(x); }
EIGEN_ALWAYS_INLINE Real mul_add(Real a, Real b, Real c) {
  return set::Vectors<double>::mul_add(a, b, c);
}
EIGEN_ALWAYS_INLINE bool any_below(Real a, Real b) { return set::Vectors<double>::any_less(a, b); }
EIGEN_ALWAYS_INLINE Real as_real(Bits bits) { return reinterpret_cast<Real>(bits); }
EIGEN_ALWAYS_INLINE Bits as_bits(Real x) { return reinterpret_cast<Bits>(x); }
#else  // Other compilers have no operators for vectors.
inline constexpr Index kWidth = 1;
using Real = double;
using Bits = std::uint64_t;
inline Real mul_add(Real a, Real b, Real c) { return a * b + c; }
inline bool any_below(Real a, Real b) { return a < b; }
#endif

EIGEN_ALWAYS_INLINE Real all(double value) { return constant<Real>(value); }

template <typename Lanes, typename Number>
EIGEN_ALWAYS_INLINE void set_lane(Lanes& lanes, Index lane, Number value) {
  std::memcpy(reinterpret_cast<char*>(&lanes) + lane * sizeof(value), &value, sizeof(value));
}

EIGEN_ALWAYS_INLINE double lane_of(const Real& x, Index lane) {
  return reinterpret_cast<const double*>(&x)[lane];
}

// An array that starts at 0.
class Reals {
 public:
  explicit Reals(Index size) : rows_(size, kWidth), data_(reinterpret_cast<Real*>(rows_.data())) {}
  Reals(const Reals&) = delete;
  Reals(Reals&&) = delete;
  Reals& operator=(const Reals&) = delete;
  Reals& operator=(Reals&&) = delete;
  ~Reals() = default;

  Real* data() { return data_; }
  Real& operator[](Index i) { return data_[i]; }
  double& operator()(Index i, Index lane) {
    return reinterpret_cast<double*>(data_)[i * kWidth + lane];
  }

 private:
  Rows rows_;
  Real* data_;
};

// In each lane,  values[arm step].
EIGEN_ALWAYS_INLINE Real of_arm(const Real* values, Index K, Index step, Real arm) {
  Real result = values[0], place = all(1);
  for (Index a = 1; a < K; ++a, place += 1.0) result = arm == place ? values[a * step] : result;
  return result;
}

EIGEN_ALWAYS_INLINE void copy(const Real* from, Index n, Real* to) {
  for (Index j = 0; j < n; ++j) to[j] = from[j];
}

EIGEN_ALWAYS_INLINE Real dot(const Real* x, const Real* y, Index n) {
  Real even{}, odd{};  // Two chains, as each addition waits for the last.
  Index j = 0;
  for (; j + 1 < n; j += 2) {
    even = mul_add(x[j], y[j], even);
    odd = mul_add(x[j + 1], y[j + 1], odd);
  }
  return j < n ? mul_add(x[j], y[j], even + odd) : even + odd;
}

// The slots must hold the inputs. Returns the features.
EIGEN_ALWAYS_INLINE Real* run(const Program& program, Real* slots) {
  slots[0] = all(1);
  for (const Program::Step& step : program.steps)
    slots[step.to] = step.scale * slots[step.left] * slots[step.right];
  return slots + program.first_feature();
}

// Those of  [context, action].
EIGEN_ALWAYS_INLINE Real* features_of(const Program& program, const Layout& layout,
                                      const Real* context, const Real* action, Real* slots) {
  copy(context, layout.context, slots + 1);
  copy(action, layout.action, slots + 1 + layout.context);
  return run(program, slots);
}

// What arm_at gives, if the arms whose values reach the bar have equal shares.
EIGEN_ALWAYS_INLINE Real arm_reaching(const Real* values, Index K, Real bar, Real uniform) {
  Real left = uniform * count_reaching(values, K, bar), arm{}, place{};
  for (Index a = 0; a < K; ++a, place += 1.0) {
    const Real if_reached = values[a] < bar ? arm : place;
    arm = left < 0.0 ? arm : if_reached;
    left = values[a] < bar ? left : left - 1.0;
  }
  return arm;
}

EIGEN_ALWAYS_INLINE Real winner_of(const Real* draws, Index K, Real uniform) {
  return arm_reaching(draws, K, highest_of(draws, K), uniform);
}

EIGEN_ALWAYS_INLINE Real most_hopeful(const Real* bounds, Index K, Real uniform) {
  return arm_reaching(bounds, K, tied_with(highest_of(bounds, K)), uniform);
}
