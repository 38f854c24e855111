// Picks the loops, once: the fastest that this processor runs, unless IVBANDIT_VARIANT names
// others.
#pragma once

#include <cstdlib>
#include <string>
#include <type_traits>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/linalg/simd/baseline.hpp"

// GCC on Windows does not align the stack for vectors wider than 16 bytes.
#if EIGEN_ARCH_x86_64 && !(defined(_WIN32) && defined(__GNUC__) && !defined(__clang__))
#define IVBANDIT_WIDER_LOOPS
#include "ivbandit/linalg/simd/avx512.hpp"
#include "ivbandit/linalg/simd/processor.hpp"
#endif

namespace ivbandit::detail::simd {

// The fastest comes last.
inline std::vector<const Loops*> usable_loops() {
  std::vector<const Loops*> usable{&baseline::kLoops};
#if defined(IVBANDIT_WIDER_LOOPS)
  if (runs_avx2()) usable.push_back(&avx2::kLoops);
  if (runs_avx512()) usable.push_back(&avx512::kLoops);
#endif
  return usable;
}

inline const Loops* choose_loops() {
  const char* setting = std::getenv("IVBANDIT_VARIANT");
  const std::string asked = setting != nullptr ? setting : "";
  if (asked.empty()) return usable_loops().back();
  std::string names;
  for (const Loops* each : usable_loops()) {
    if (asked == each->name) return each;
    names += message(names.empty() ? "" : ", ", each->name);
  }
  fail("IVBANDIT_VARIANT is '", asked, "', but only these can run here: ", names);
}

inline const Loops& loops() {
  static const Loops* const chosen = choose_loops();
  return *chosen;
}

template <typename T>
const LoopsOf<T>& loops_of() {
  if constexpr (std::is_same_v<T, float>) {
    return loops().floats;
  } else {
    return loops().doubles;
  }
}

// An Eigen matrix as the loops take it, to read or to write.
template <typename Dense>
Block<const typename Dense::Scalar> reading(const Dense& A) {
  return {A.data(), A.rows(), A.cols(), A.outerStride()};
}
template <typename Dense>
Block<typename Dense::Scalar> writing(Dense& A) {
  return {A.data(), A.rows(), A.cols(), A.outerStride()};
}

}  // namespace ivbandit::detail::simd
