// A header declares, and the file beside it that ends in -inl.hpp has the longer bodies. The folder
// `units` gathers those. With IVBANDIT_COMPILED each unit is compiled once, into a library, and
// without it ivbandit.hpp includes them all.
#pragma once

#include <Eigen/Core>

#if defined(IVBANDIT_COMPILED)
#define IVBANDIT_INLINE

namespace ivbandit::detail {

// Flags such as -march and -fsanitize=address change how Eigen allocates, and a matrix that the
// library made could then not be freed by its caller. The library defines only its own case of this
// function, so that such a program fails to link, with a message that says what to do.
template <int kAlignment, int kPlainMalloc>
bool give_ivbandit_your_march_and_sanitizer_flags();

template <>
bool give_ivbandit_your_march_and_sanitizer_flags<EIGEN_DEFAULT_ALIGN_BYTES,
                                                  EIGEN_MALLOC_ALREADY_ALIGNED>();

// Each file has its own. NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] static const bool kAllocatesAlike =
    give_ivbandit_your_march_and_sanitizer_flags<EIGEN_DEFAULT_ALIGN_BYTES,
                                                 EIGEN_MALLOC_ALREADY_ALIGNED>();

}  // namespace ivbandit::detail
#else
#define IVBANDIT_INLINE inline
#endif
