// Sizes past which the library refuses at once, rather than run out of memory or time.
#pragma once

#include "ivbandit/base/types.hpp"

namespace ivbandit::limits {

inline constexpr Index kDenseRows = 16'384;
inline constexpr Index kFeatures = 8'192;
inline constexpr Index kStoredFeatures = 500'000'000;  // Rows times features, where all are held.
inline constexpr Index kColumns = 1'000'000;
inline constexpr Index kKernelTerms = 1'024;
inline constexpr Index kPolynomialDegree = 64;
inline constexpr Index kArms = 1'000'000;
inline constexpr Index kNumberedArms = 4'096;  // Those that are given as a number.
inline constexpr Index kItems = 10'000;        // In one offer.
inline constexpr Index kFields = 1'024;        // In one record.
inline constexpr Index kListed = 4'096;        // Numbers or tags in one field.
inline constexpr Index kValues = 8'192;        // In one record, with each of a list counted.
inline constexpr Index kPlaces = 100;          // In one slate.
inline constexpr Index kText = 1'024;          // Bytes in a name or a category.
inline constexpr Index kPending = 100'000'000;
inline constexpr Index kRounds = 9'007'199'254'740'992;  // 2^53, up to which doubles count exactly.
inline constexpr Index kThreads = 4'096;

}  // namespace ivbandit::limits
