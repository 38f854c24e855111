// The bodies of the loops. Each instruction set includes this in a namespace of its own, after its
// kName, kRegisters and Vectors. A lambda here would not be compiled for that instruction set.

// A whole packet, or its first n lanes.
template <bool Whole, typename T>
EIGEN_ALWAYS_INLINE typename Vectors<T>::Packet load(const T* from, Index n) {
  if constexpr (Whole) return Vectors<T>::load(from);
  return Vectors<T>::load(from, n);
}
template <bool Whole, typename T>
EIGEN_ALWAYS_INLINE void store(T* to, typename Vectors<T>::Packet x, Index n) {
  if constexpr (Whole) return Vectors<T>::store(to, x);
  Vectors<T>::store(to, x, n);
}

// Calls Step::run<packets, whether they are whole>(first row, lanes, arguments) to cover the rows,
// with up to `Most` packets at a time.
template <typename Step, typename T, int Most, typename... Arguments>
EIGEN_ALWAYS_INLINE void for_strips(Index rows, const Arguments&... arguments) {
  constexpr Index kLanes = Vectors<T>::kLanes;
  Index i = 0;
  for (; i + Most * kLanes <= rows; i += Most * kLanes)
    Step::template run<Most, true>(i, kLanes, arguments...);
  if constexpr (Most > 2) {
    if (i + 2 * kLanes <= rows) {
      Step::template run<2, true>(i, kLanes, arguments...);
      i += 2 * kLanes;
    }
  }
  for (; i < rows; i += kLanes)
    Step::template run<1, false>(i, std::min(kLanes, rows - i), arguments...);
}

#include "ivbandit/linalg/simd/columns.inc"
#include "ivbandit/linalg/simd/products.inc"
#include "ivbandit/linalg/simd/triangles.inc"

template <typename T>
inline constexpr LoopsOf<T> kLoopsOf{add_product<T>,     add_columns<T>,   add_dots<T>,
                                     whiten_rows<T>,     add_loadings<T>,  sweep_root<T>,
                                     write_distances<T>, apply_profile<T>, shift_and_scale<T>};

inline constexpr Loops kLoops{
    kName,     kLoopsOf<double>, kLoopsOf<float>, write_squared_lengths, write_weighted_squares,
    add_outer, multiply_shifted, sum_from};
