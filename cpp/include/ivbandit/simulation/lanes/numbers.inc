// Real, the number of all lanes, and what every model does with it.

#if defined(__GNUC__) && defined(EIGEN_VECTORIZE)
inline constexpr Index kWidth = set::Vectors<double>::kLanes;
using Real = double __attribute__((vector_size(kWidth * sizeof(double))));
EIGEN_ALWAYS_INLINE Real root_of(Real x) { return set::Vectors<double>::sqrt(x); }
#else  // Other compilers have no operators for vectors.
inline constexpr Index kWidth = 1;
using Real = double;
inline Real root_of(Real x) { return std::sqrt(x); }
#endif

EIGEN_ALWAYS_INLINE Real all(double value) { return constant<Real>(value); }

EIGEN_ALWAYS_INLINE Real* reals(Rows& rows) { return reinterpret_cast<Real*>(rows.data()); }
EIGEN_ALWAYS_INLINE const Real* reals(const Rows& rows) { return reinterpret_cast<const Real*>(rows.data()); }

// An array that starts at 0.
class Reals {
 public:
  explicit Reals(Index size) : rows_(size, kWidth), data_(reals(rows_)) {}
  Reals(const Reals&) = delete;
  Reals(Reals&&) = delete;
  Reals& operator=(const Reals&) = delete;
  Reals& operator=(Reals&&) = delete;
  ~Reals() = default;

  Real* data() { return data_; }
  Real& operator[](Index i) { return data_[i]; }
  double& operator()(Index i, Index lane) { return reinterpret_cast<double*>(data_)[i * kWidth + lane]; }

 private:
  Rows rows_;
  Real* data_;
};

// Round i of a block.
struct Turn {
  const Block& block;
  Index i;

  Index id() const { return block.first_id + i; }
  const Real* context(const Layout& layout) const { return reals(block.contexts) + i * layout.context; }
  const Real* actions(const Recipe& recipe) const {
    return reals(block.actions) + (recipe.fixed_arms ? 0 : i * recipe.arms * recipe.layout.action);
  }
  const Real* instruments(const Recipe& recipe) const {
    return reals(block.instruments) + i * recipe.layout.instrument_rows(recipe.arms) * recipe.layout.instrument;
  }
  // The random stream of a lane's draw from its posterior.
  Random stream(Index lane) const { return Random(Thompson::seeded(1, block.seeds[lane]).seed_of(id())); }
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
    even += x[j] * y[j];
    odd += x[j + 1] * y[j + 1];
  }
  return j < n ? even + odd + x[j] * y[j] : even + odd;
}

// The slots must hold the inputs. Returns the features.
EIGEN_ALWAYS_INLINE Real* run(const Program& program, Real* slots) {
  slots[0] = all(1);
  for (const Program::Step& step : program.steps)
    slots[step.to] = step.scale * slots[step.left] * slots[step.right];
  return slots + program.first_feature();
}

// Those of  [context, action].
EIGEN_ALWAYS_INLINE Real* features_of(const Program& program, const Layout& layout, const Real* context, const Real* action, Real* slots) {
  copy(context, layout.context, slots + 1);
  copy(action, layout.action, slots + 1 + layout.context);
  return run(program, slots);
}

// Thompson sampling plays the winner of one draw.
EIGEN_ALWAYS_INLINE void write_wins(const Real* draws, Index K, Real* probabilities) {
  for (Index a = 0; a < K; ++a) probabilities[a] = Real{};
  add_wins(draws, K, 1, probabilities);
}
