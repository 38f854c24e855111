// Products, a tile of registers at a time. See bodies.inc.

inline constexpr int kTileHeight = 3;  // In packets. The sums then take three quarters of the
inline constexpr int kTileWidth = kRegisters / 4;  // registers, and the rest hold the operands.

// Where lines first, first + 1, ... of a matrix start. A tile at the edge repeats the last line,
// and drops those results.
template <typename T, int Count>
struct Lines {
  const T* at[Count];

  EIGEN_ALWAYS_INLINE Lines(const T* data, Index stride, Index first, Index lines) {
    IVBANDIT_UNROLL
    for (int c = 0; c < Count; ++c) at[c] = data + std::min(first + c, lines - 1) * stride;
  }
};

// The sum over k < depth of  left[:, k] right.at[c][k step],  for each column c.
template <typename T, int Height, int Width, bool Whole>
struct Tile {
  using V = Vectors<T>;
  typename V::Packet sums[Width][Height];

  EIGEN_ALWAYS_INLINE Tile(const T* left, Index stride, Index n, const Lines<T, Width>& right,
                           Index step, Index depth) {
    IVBANDIT_UNROLL
    for (int t = 0; t < Width * Height; ++t) sums[t / Height][t % Height] = V::all(0);
    for (Index k = 0, place = 0; k < depth; ++k, left += stride, place += step) {
      typename V::Packet column[Height];
      IVBANDIT_UNROLL
      for (int h = 0; h < Height; ++h) column[h] = load<Whole>(left + h * V::kLanes, n);
      IVBANDIT_UNROLL
      for (int c = 0; c < Width; ++c) {
        const auto entry = V::all(right.at[c][place]);
        IVBANDIT_UNROLL
        for (int h = 0; h < Height; ++h) sums[c][h] = V::mul_add(column[h], entry, sums[c][h]);
      }
    }
  }
};

// For a product whose left.down is 1, and which has at most Width columns. A tile needs nearly
// every register, so it is not inlined into loops that would keep some of their own.
template <int Width>
struct AddTile {
  template <int Height, bool Whole, typename T>
  static EIGEN_DONT_INLINE void run(Index i, Index n, const Product<T>& product) {
    using V = Vectors<T>;
    const Block<T> out = product.out;
    const Tile<T, Height, Width, Whole> tile(
        product.left.data + i, product.left.across, n,
        Lines<T, Width>(product.right.data, product.right.across, 0, out.cols), product.right.down,
        product.depth);
    const auto sign = V::all(product.sign);
    IVBANDIT_UNROLL
    for (int t = 0; t < Width * Height; ++t) {
      if (t / Height >= out.cols) break;
      T* to = out.data + i + t / Height * out.stride + t % Height * V::kLanes;
      store<Whole>(to, V::mul_add(sign, tile.sums[t / Height][t % Height], load<Whole>(to, n)), n);
    }
  }
};

// Copies (rows, depth) of `from` into strips of a tile's height, each of them contiguous.
template <typename T>
void pack(Operand<T> from, Index rows, Index depth, T* to) {
  using V = Vectors<T>;
  constexpr Index kStrip = kTileHeight * V::kLanes;
  constexpr Index kRun = 16;  // Of a row at a time, so that its cache lines are used whole.
  for (Index top = 0; top < rows; top += kStrip, to += kStrip * depth) {
    const Index height = std::min(kStrip, rows - top);
    const T* strip = from.data + top * from.down;
    if (from.down == 1 && height == kStrip) {
      for (Index k = 0; k < depth; ++k) {
        IVBANDIT_UNROLL
        for (Index i = 0; i < kStrip; i += V::kLanes)
          V::store(to + k * kStrip + i, V::load(strip + k * from.across + i));
      }
      continue;
    }
    Index k = 0;
    for (; k + kRun <= depth; k += kRun) {
      for (Index i = 0; i < height; ++i) {
        const T* row = strip + i * from.down + k * from.across;
        IVBANDIT_UNROLL
        for (Index r = 0; r < kRun; ++r) to[(k + r) * kStrip + i] = row[r * from.across];
      }
    }
    for (; k < depth; ++k) {
      for (Index i = 0; i < height; ++i)
        to[k * kStrip + i] = strip[i * from.down + k * from.across];
    }
  }
}

// Rows [top, top + rows) of the result, from the terms [first, first + depth) of their sums.
template <typename T>
void add_block(const Product<T>& whole, Index top, Index rows, Index first, Index depth) {
  constexpr Index kStrip = kTileHeight * Vectors<T>::kLanes;
  const Operand<T> left{whole.left.data + top * whole.left.down + first * whole.left.across,
                        whole.left.down, whole.left.across};
  if (whole.packing != nullptr) pack(left, rows, depth, whole.packing);
  Product<T> part = whole;
  part.depth = depth;
  const Index cols = whole.lower ? std::min(whole.out.cols, top + rows) : whole.out.cols;
  for (Index j = 0; j < cols; j += kTileWidth) {
    part.right.data = whole.right.data + first * whole.right.down + j * whole.right.across;
    part.out.cols = std::min<Index>(kTileWidth, cols - j);
    for (Index i = whole.lower && j > top ? (j - top) / kStrip * kStrip : 0; i < rows;
         i += kStrip) {
      part.left = whole.packing != nullptr ? Operand<T>{whole.packing + i * depth, 1, kStrip}
                                           : Operand<T>{left.data + i, 1, left.across};
      part.out.data = whole.out.data + top + i + j * whole.out.stride;
      const Index height = std::min(kStrip, rows - i);
      if (part.out.cols > 4) {
        for_strips<AddTile<kTileWidth>, T, kTileHeight>(height, part);
      } else {
        for_strips<AddTile<4>, T, kTileHeight>(height, part);
      }
    }
  }
}

template <typename T>
void add_product(const Product<T>& product) {
  for (Index first = 0; first < product.depth; first += kPackedDepth) {
    for (Index top = 0; top < product.out.rows; top += kPackedRows) {
      add_block(product, top, std::min(kPackedRows, product.out.rows - top), first,
                std::min(kPackedDepth, product.depth - first));
    }
  }
}

struct AddColumns {
  template <int Height, bool Whole, typename T>
  static EIGEN_ALWAYS_INLINE void run(Index i, Index n, Block<const T> A, const T* x, Index step,
                                      T sign, T* out) {
    using V = Vectors<T>;
    const Tile<T, Height, 1, Whole> tile(A.data + i, A.stride, n, Lines<T, 1>(x, 0, 0, 1), step,
                                         A.cols);
    IVBANDIT_UNROLL
    for (int h = 0; h < Height; ++h, i += V::kLanes)
      store<Whole>(out + i, V::mul_add(V::all(sign), tile.sums[0][h], load<Whole>(out + i, n)), n);
  }
};

template <typename T>
void add_columns(Block<const T> A, const T* x, Index step, T sign, T* out) {
  constexpr Index kStreams = 16;  // The processor can prefetch this many columns at once.
  for (Index j = 0; j < A.cols; j += kStreams) {
    const Block<const T> some{A.data + j * A.stride, A.rows, std::min(kStreams, A.cols - j),
                              A.stride};
    for_strips<AddColumns, T, 4>(A.rows, some, x + j * step, step, sign, out);
  }
}

// The dot products of each of some lines with each of some others.
template <typename T, int Down, int Across>
struct Dots {
  using V = Vectors<T>;
  typename V::Packet sums[Across][Down];

  EIGEN_ALWAYS_INLINE Dots(const Lines<T, Down>& left, const Lines<T, Across>& right, Index size) {
    IVBANDIT_UNROLL
    for (int t = 0; t < Across * Down; ++t) sums[t / Down][t % Down] = V::all(0);
    Index k = 0;
    for (; k + V::kLanes <= size; k += V::kLanes) add<true>(left, right, k, V::kLanes);
    if (k < size) add<false>(left, right, k, size - k);
  }

  template <bool Whole>
  EIGEN_ALWAYS_INLINE void add(const Lines<T, Down>& left, const Lines<T, Across>& right, Index k,
                               Index n) {
    typename V::Packet others[Across];
    IVBANDIT_UNROLL
    for (int c = 0; c < Across; ++c) others[c] = load<Whole>(right.at[c] + k, n);
    IVBANDIT_UNROLL
    for (int d = 0; d < Down; ++d) {
      const auto entries = load<Whole>(left.at[d] + k, n);
      IVBANDIT_UNROLL
      for (int c = 0; c < Across; ++c) sums[c][d] = V::mul_add(entries, others[c], sums[c][d]);
    }
  }
};

// out[k] += sign sum(x[k]), for those k < Count that are below `most`.
template <int Count, typename T>
EIGEN_ALWAYS_INLINE void add_sums(const typename Vectors<T>::Packet* x, T sign, Index most,
                                  T* out) {
  if (Count % 4 == 0 && most >= Count) {
    IVBANDIT_UNROLL
    for (int k = 0; k + 4 <= Count; k += 4) Vectors<T>::add_sums(x + k, sign, out + k);
    return;
  }
  IVBANDIT_UNROLL
  for (int k = 0; k < Count; ++k) {
    if (k < most) out[k] += sign * Vectors<T>::sum(x[k]);
  }
}

template <int Down, int Across, typename T>
EIGEN_DONT_INLINE void add_dot_tile(const Block<const T>& A, Index i, const Lines<T, Across>& right,
                                    const Block<T>& out, const T& sign) {
  const Dots<T, Down, Across> dots(Lines<T, Down>(A.data, A.stride, i, out.rows), right, A.rows);
  IVBANDIT_UNROLL
  for (int c = 0; c < Across; ++c) {
    if (c < out.cols)
      add_sums<Down>(dots.sums[c], sign, out.rows - i, out.data + i + c * out.stride);
  }
}

template <int Down, int Across, typename T>
void add_dots_by(Block<const T> A, Block<const T> B, Block<T> out, T sign, bool lower) {
  for (Index j = 0; j < out.cols; j += Across) {
    const Lines<T, Across> right(B.data, B.stride, j, out.cols);
    const Block<T> rest{out.data + j * out.stride, out.rows, out.cols - j, out.stride};
    for (Index i = lower ? j : 0; i < out.rows; i += Down)
      add_dot_tile<Down>(A, i, right, rest, sign);
  }
}

template <typename T>
void add_dots(Block<const T> A, Block<const T> B, Block<T> out, T sign, bool lower) {
  if (out.cols == 1 && out.rows == 1) return add_dots_by<1, 1>(A, B, out, sign, lower);
  if (out.cols == 1) return add_dots_by<8, 1>(A, B, out, sign, lower);
  add_dots_by<4, kRegisters * 3 / 16>(A, B, out, sign, lower);
}
