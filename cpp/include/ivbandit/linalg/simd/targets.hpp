// What is defined between IVBANDIT_BEGIN_... and IVBANDIT_END_SET is compiled for that set.
#pragma once

#define IVBANDIT_PRAGMA(words) _Pragma(#words)

#if defined(__clang__)
#define IVBANDIT_BEGIN_SET(features) \
  IVBANDIT_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define IVBANDIT_END_SET IVBANDIT_PRAGMA(clang attribute pop)
#elif defined(__GNUC__)
#define IVBANDIT_BEGIN_SET(features) \
  IVBANDIT_PRAGMA(GCC push_options) IVBANDIT_PRAGMA(GCC target(features))
#define IVBANDIT_END_SET IVBANDIT_PRAGMA(GCC pop_options)
#else
#define IVBANDIT_BEGIN_SET(features)
#define IVBANDIT_END_SET
#endif

#define IVBANDIT_BEGIN_AVX2 IVBANDIT_BEGIN_SET("avx2,fma")
#define IVBANDIT_BEGIN_AVX512 IVBANDIT_BEGIN_SET("avx2,fma,avx512f,avx512dq")
