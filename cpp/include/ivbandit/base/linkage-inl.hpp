#pragma once

#include "ivbandit/base/linkage.hpp"

#if defined(IVBANDIT_COMPILED)
template <>
bool ivbandit::detail::give_ivbandit_your_march_and_sanitizer_flags<
    EIGEN_DEFAULT_ALIGN_BYTES, EIGEN_MALLOC_ALREADY_ALIGNED>() {
  return true;
}
#endif
