// Loops down columns. See bodies.inc.

struct ShiftAndScale {
  template <int Height, bool Whole, typename T>
  static EIGEN_ALWAYS_INLINE void run(Index i, Index n, T centre, T scale, T* x) {
    using V = Vectors<T>;
    store<Whole>(x + i, V::mul(V::sub(load<Whole>(x + i, n), V::all(centre)), V::all(scale)), n);
  }
};

template <typename T>
void shift_and_scale(T centre, T scale, Index n, T* x) {
  for_strips<ShiftAndScale, T, 1>(n, centre, scale, x);
}

struct MultiplyShifted {
  template <int Height, bool Whole>
  static EIGEN_ALWAYS_INLINE void run(Index i, Index n, const double* factors, const double* x,
                                      double centre, double scale, double* out) {
    using V = Vectors<double>;
    IVBANDIT_UNROLL
    for (int h = 0; h < Height; ++h, i += V::kLanes) {
      const V::Packet shifted = V::sub(load<Whole>(x + i, n), V::all(centre));
      store<Whole>(out + i, V::mul(V::mul(V::all(scale), shifted), load<Whole>(factors + i, n)), n);
    }
  }
};

inline void multiply_shifted(const double* factors, const double* x, double centre, double scale,
                             Index n, double* out) {
  for_strips<MultiplyShifted, double, 4>(n, factors, x, centre, scale, out);
}

// In four chains, so that the additions overlap.
inline double sum_from(double anchor, const double* values, Index n) {
  using V = Vectors<double>;
  V::Packet sums[4] = {V::all(0), V::all(0), V::all(0), V::all(0)};
  Index i = 0;
  for (; i + 4 * V::kLanes <= n; i += 4 * V::kLanes) {
    IVBANDIT_UNROLL
    for (int k = 0; k < 4; ++k)
      sums[k] = V::add(sums[k], V::sub(V::load(values + i + k * V::kLanes), V::all(anchor)));
  }
  for (; i + V::kLanes <= n; i += V::kLanes)
    sums[0] = V::add(sums[0], V::sub(V::load(values + i), V::all(anchor)));
  double sum = V::sum(V::add(V::add(sums[0], sums[1]), V::add(sums[2], sums[3])));
  for (; i < n; ++i) sum += values[i] - anchor;
  return sum;
}

struct AddMultiple {
  template <int Height, bool Whole>
  static EIGEN_ALWAYS_INLINE void run(Index i, Index n, double factor, const double* x,
                                      double* out) {
    using V = Vectors<double>;
    store<Whole>(out + i,
                 V::mul_add(V::all(factor), load<Whole>(x + i, n), load<Whole>(out + i, n)), n);
  }
};

inline void add_outer(const double* u, const double* v, double scale, Block<double> out) {
  for (Index j = 0; j < out.cols; ++j)
    for_strips<AddMultiple, double, 1>(out.rows, scale * v[j], u, out.data + j * out.stride);
}

struct WeightedSquares {
  template <int Height, bool Whole>
  static EIGEN_ALWAYS_INLINE void run(Index i, Index n, Block<const double> A,
                                      const double* weights, double* out) {
    using V = Vectors<double>;
    V::Packet sum = V::all(0);
    for (Index j = 0; j < A.cols; ++j) {
      const V::Packet entry = load<Whole>(A.data + i + j * A.stride, n);
      sum = V::mul_add(V::mul(V::all(weights[j]), entry), entry, sum);
    }
    store<Whole>(out + i, sum, n);
  }
};

inline void write_weighted_squares(Block<const double> A, const double* weights, double* out) {
  for_strips<WeightedSquares, double, 1>(A.rows, A, weights, out);
}

struct Distances {
  template <int Height, bool Whole, typename T>
  static EIGEN_ALWAYS_INLINE void run(Index i, Index n, Block<const T> X, const T* y, Index step,
                                      T* out) {
    using V = Vectors<T>;
    typename V::Packet sums[Height];
    IVBANDIT_UNROLL
    for (int h = 0; h < Height; ++h) sums[h] = V::all(0);
    for (Index j = 0; j < X.cols; ++j) {
      const T* column = X.data + i + j * X.stride;
      IVBANDIT_UNROLL
      for (int h = 0; h < Height; ++h) {
        const auto gap = V::sub(load<Whole>(column + h * V::kLanes, n), V::all(y[j * step]));
        sums[h] = V::mul_add(gap, gap, sums[h]);
      }
    }
    IVBANDIT_UNROLL
    for (int h = 0; h < Height; ++h) store<Whole>(out + i + h * V::kLanes, sums[h], n);
  }
};

template <typename T>
void write_distances(Block<const T> X, const T* y, Index step, T* out) {
  for_strips<Distances, T, 4>(X.rows, X, y, step, out);
}

// exp(-s) = 2^k exp(r), with |r| <= log(2) / 2 and a Taylor series for exp(r). It is right to about
// two units in the last place, for 0 <= s < cutoff.
template <typename T>
EIGEN_ALWAYS_INLINE typename Vectors<T>::Packet decay(typename Vectors<T>::Packet s) {
  using V = Vectors<T>;
  constexpr bool kSingle = sizeof(T) == sizeof(float);
  // The first part of log(2) ends in zero bits, so k times it is exact.
  constexpr double kLn2High = kSingle ? 0.693359375 : 0.6931471803691238;
  constexpr double kLn2Low = kSingle ? -2.1219444005469058e-4 : 1.9082149292705877e-10;
  constexpr double kLog2E = 1.4426950408889634;
  constexpr double kFactorials[] = {1,    1,     2,      6,       24,       120,      720,
                                    5040, 40320, 362880, 3628800, 39916800, 479001600};
  constexpr int kDegree = kSingle ? 7 : 12;
  const auto k = V::nearest(V::mul(s, V::all(static_cast<T>(-kLog2E))));
  const auto r = V::mul_add(k, V::all(static_cast<T>(-kLn2Low)),
                            V::sub(V::mul(k, V::all(static_cast<T>(-kLn2High))), s));
  auto series = V::all(static_cast<T>(1 / kFactorials[kDegree]));
  IVBANDIT_UNROLL
  for (int d = kDegree - 1; d >= 0; --d)
    series = V::mul_add(series, r, V::all(static_cast<T>(1 / kFactorials[d])));
  return V::scaled(series, k);
}

// With s = factor squares, or its root, the kernel is  (1 + linear s + quadratic s^2) exp(-s).
template <bool Root>
struct Profile {
  template <int Height, bool Whole, typename T>
  static EIGEN_ALWAYS_INLINE void run(Index i, Index n, T factor, T linear, T quadratic,
                                      const T* squares, T* out) {
    using V = Vectors<T>;
    // From here on it is exactly 0, as subnormal numbers would slow every later product.
    const auto cutoff = V::all(sizeof(T) == sizeof(float) ? 30 : 345);
    IVBANDIT_UNROLL
    for (int h = 0; h < Height; ++h, i += V::kLanes) {
      auto whole = V::mul(V::all(factor), load<Whole>(squares + i, n));
      if constexpr (Root) whole = V::sqrt(whole);
      const auto s = V::where_less(whole, cutoff, whole);
      auto value = decay<T>(s);
      if constexpr (Root)
        value = V::mul(value,
                       V::mul_add(V::mul_add(V::all(quadratic), s, V::all(linear)), s, V::all(1)));
      store<Whole>(out + i, V::where_less(whole, cutoff, value), n);
    }
  }
};

template <typename T>
void apply_profile(double nu, const T* squares, Index n, T* out) {
  if (nu == 0) return for_strips<Profile<false>, T, 2>(n, T{0.5}, T{0}, T{0}, squares, out);
  for_strips<Profile<true>, T, 2>(n, static_cast<T>(2 * nu), static_cast<T>(nu > 1 ? 1 : 0),
                                  static_cast<T>(nu > 2 ? 1.0 / 3 : 0), squares, out);
}
