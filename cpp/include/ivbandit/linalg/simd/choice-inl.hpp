#pragma once

#include <cstdlib>
#include <string>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/linalg/simd/choice.hpp"
#include "ivbandit/linalg/simd/sets.hpp"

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
