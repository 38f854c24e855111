// All the instruction sets that this platform may have.
#pragma once

#include "ivbandit/linalg/simd/baseline.hpp"

// GCC on Windows does not align the stack for vectors wider than 16 bytes.
#if EIGEN_ARCH_x86_64 && !(defined(_WIN32) && defined(__GNUC__) && !defined(__clang__))
#define IVBANDIT_WIDER_LOOPS
#include "ivbandit/linalg/simd/avx512.hpp"
#include "ivbandit/linalg/simd/processor.hpp"
#endif
