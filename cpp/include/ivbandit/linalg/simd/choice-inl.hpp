#pragma once

#include <cstdlib>
#include <string>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/linalg/simd/baseline.hpp"
#include "ivbandit/linalg/simd/choice.hpp"

// GCC on Windows does not align the stack for vectors wider than 16 bytes.
#if EIGEN_ARCH_x86_64 && !(defined(_WIN32) && defined(__GNUC__) && !defined(__clang__))
#define IVBANDIT_WIDER_LOOPS
#include "ivbandit/linalg/simd/avx512.hpp"
#include "ivbandit/linalg/simd/processor.hpp"
#endif

namespace ivbandit::detail::simd {

IVBANDIT_INLINE std::vector<const Loops*> usable_loops() {
  std::vector<const Loops*> usable{&baseline::kLoops};
#if defined(IVBANDIT_WIDER_LOOPS)
  if (runs_avx2()) usable.push_back(&avx2::kLoops);
  if (runs_avx512()) usable.push_back(&avx512::kLoops);
#endif
  return usable;
}

IVBANDIT_INLINE const Loops* choose_loops() {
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

}  // namespace ivbandit::detail::simd
