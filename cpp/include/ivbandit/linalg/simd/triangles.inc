// Loops that skip the zero half of a triangular matrix. See bodies.inc.

struct WhitenRows {
  template <int Height, bool Whole, typename T>
  static EIGEN_DONT_INLINE void run(Index i, Index n, Block<const T> L, const T* per_diagonal,
                                    Block<T> X) {
    using V = Vectors<T>;
    for (Index j = 0; j < L.cols; j += 4) {
      Tile<T, Height, 4, Whole> tile(X.data + i, X.stride, n, Lines<T, 4>(L.data, 1, j, L.cols),
                                     L.stride, j);
      IVBANDIT_UNROLL
      for (int t = 0; t < 4 * Height; ++t) {
        const int c = t / Height;
        if (j + c >= L.cols) break;
        auto known = tile.sums[c][t % Height];
        IVBANDIT_UNROLL
        for (int b = 0; b < c; ++b)
          known = V::mul_add(tile.sums[b][t % Height], V::all(L.data[j + c + (j + b) * L.stride]),
                             known);
        T* x = X.data + i + (j + c) * X.stride + t % Height * V::kLanes;
        tile.sums[c][t % Height] =
            V::mul(V::sub(load<Whole>(x, n), known), V::all(per_diagonal[j + c]));
        store<Whole>(x, tile.sums[c][t % Height], n);
      }
    }
  }
};

template <typename T>
void whiten_rows(Block<const T> L, Block<T> X) {
  T per_diagonal[kMostWhitened];
  for (Index j = 0; j < L.cols; ++j) per_diagonal[j] = 1 / L.data[j + j * L.stride];
  for_strips<WhitenRows, T, kTileHeight>(X.rows, L, &per_diagonal[0], X);
}

struct SquaredLengths {
  template <int Height, bool Whole>
  static EIGEN_DONT_INLINE void run(Index i, Index n, Block<const double> A, Block<const double> R,
                                    double* out) {
    using V = Vectors<double>;
    constexpr int kWidth = Height == 1 ? 8 : 4;  // Enough sums for their additions to overlap.
    V::Packet totals[Height];
    IVBANDIT_UNROLL
    for (int h = 0; h < Height; ++h) totals[h] = V::all(0);
    for (Index j = 0; j < R.cols; j += kWidth) {
      const Tile<double, Height, kWidth, Whole> tile(
          A.data + i, A.stride, n, Lines<double, kWidth>(R.data, R.stride, j, R.cols), 1,
          std::min(j + kWidth, R.cols));
      IVBANDIT_UNROLL
      for (int t = 0; t < kWidth * Height; ++t) {
        if (j + t / Height >= R.cols) break;
        const V::Packet entry = tile.sums[t / Height][t % Height];
        totals[t % Height] = V::mul_add(entry, entry, totals[t % Height]);
      }
    }
    IVBANDIT_UNROLL
    for (int h = 0; h < Height; ++h) store<Whole>(out + i + h * V::kLanes, totals[h], n);
  }
};

inline void write_squared_lengths(Block<const double> A, Block<const double> R, double* out) {
  for_strips<SquaredLengths, double, kTileHeight>(A.rows, A, R, out);
}

// The rows that R's first columns fill. The zeros below its diagonal complete the last packet.
template <typename T, typename Root>
EIGEN_ALWAYS_INLINE Index rows_of_columns(Index columns, const Root& R) {
  constexpr Index kLanes = Vectors<T>::kLanes;
  return std::min((R.rows - R.cols + columns + kLanes - 1) / kLanes * kLanes, R.rows);
}

template <typename T>
void add_loadings(Block<const T> R, const T* x, T* out) {
  constexpr int kColumns = 8;
  for (Index j = 0; j < R.cols; j += kColumns) {
    const Dots<T, kColumns, 1> dots(Lines<T, kColumns>(R.data, R.stride, j, R.cols),
                                    Lines<T, 1>(x, 0, 0, 1), rows_of_columns<T>(j + kColumns, R));
    add_sums<kColumns>(dots.sums[0], T{1}, R.cols - j, out + j);
  }
}

template <typename T, int Columns>
struct Sweep {
  using V = Vectors<T>;
  typename V::Packet keep[Columns], take[Columns], loading[Columns];

  // Columns j, j + 1, ... of R.
  EIGEN_ALWAYS_INLINE Sweep(Block<T> R, Index j, const T* keeps, const T* takes, const T* loadings,
                            T* u) {
    IVBANDIT_UNROLL
    for (int c = 0; c < Columns; ++c) {
      keep[c] = V::all(keeps[j + c]);
      take[c] = V::all(takes[j + c]);
      loading[c] = V::all(loadings[j + c]);
    }
    const Index rows = rows_of_columns<T>(j + Columns, R);
    T* columns = R.data + j * R.stride;
    Index i = 0;
    for (; i + V::kLanes <= rows; i += V::kLanes)
      step<true>(columns + i, R.stride, u + i, V::kLanes);
    if (i < rows) step<false>(columns + i, R.stride, u + i, rows - i);
  }

  template <bool Whole>
  EIGEN_ALWAYS_INLINE void step(T* entries, Index stride, T* u, Index n) const {
    auto so_far = load<Whole>(u, n);
    IVBANDIT_UNROLL
    for (int c = 0; c < Columns; ++c, entries += stride) {
      const auto old = load<Whole>(entries, n);
      store<Whole>(entries, V::mul_add(take[c], so_far, V::mul(keep[c], old)), n);
      so_far = V::mul_add(loading[c], old, so_far);
    }
    store<Whole>(u, so_far, n);
  }
};

template <typename T>
void sweep_root(Block<T> R, const T* keeps, const T* takes, const T* loadings, T* u) {
  Index j = 0;
  for (; j + 4 <= R.cols; j += 4) Sweep<T, 4>(R, j, keeps, takes, loadings, u);
  for (; j < R.cols; ++j) Sweep<T, 1>(R, j, keeps, takes, loadings, u);
}
