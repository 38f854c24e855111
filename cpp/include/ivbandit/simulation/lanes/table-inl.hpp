// The tables are compiled once for each instruction set, like the loops.
#pragma once

#include <cstring>
#include <limits>
#include <string_view>
#include <type_traits>

#include "ivbandit/base/keyed_draws.hpp"
#include "ivbandit/explore/rules.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/simd/choice.hpp"
#include "ivbandit/linalg/simd/sets.hpp"
#include "ivbandit/policies/backstage.hpp"
#include "ivbandit/simulation/lanes/table.hpp"

namespace ivbandit::detail::lanes::baseline {
namespace set = simd::baseline;
#include "ivbandit/simulation/lanes/tables.inc"
}  // namespace ivbandit::detail::lanes::baseline

#if defined(IVBANDIT_WIDER_LOOPS)
IVBANDIT_BEGIN_AVX2
namespace ivbandit::detail::lanes::avx2 {
namespace set = simd::avx2;
#include "ivbandit/simulation/lanes/tables.inc"
}  // namespace ivbandit::detail::lanes::avx2
IVBANDIT_END_SET

IVBANDIT_BEGIN_AVX512
namespace ivbandit::detail::lanes::avx512 {
namespace set = simd::avx512;
#include "ivbandit/simulation/lanes/tables.inc"
}  // namespace ivbandit::detail::lanes::avx512
IVBANDIT_END_SET
#endif

namespace ivbandit::detail::lanes {

struct Tables {
  Index width;
  std::unique_ptr<Table> (*make)(const Recipe& recipe, Seats seats);
};

// For so many runs. The two wider sets round alike, so a few runs may take the narrower.
inline Tables tables([[maybe_unused]] Index runs) {
#if defined(IVBANDIT_WIDER_LOOPS)
  const std::string_view name = simd::loops().name;
  if (name == simd::avx512::kName && runs > avx2::kWidth)
    return {avx512::kWidth, avx512::table_for};
  if (name != simd::baseline::kName) return {avx2::kWidth, avx2::table_for};
#endif
  return {baseline::kWidth, baseline::table_for};
}

IVBANDIT_INLINE Index width() { return tables(kWidest).width; }

IVBANDIT_INLINE std::unique_ptr<Table> make_table(const Recipe& recipe, Seats seats) {
  return tables(seats.count).make(recipe, seats);
}

}  // namespace ivbandit::detail::lanes
