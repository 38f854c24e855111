// Which instruction sets an x86-64 processor and its system allow. An illegal instruction could not
// be caught.
#pragma once

#include <array>
#include <cstdint>

#if defined(_MSC_VER)
#include <immintrin.h>
#include <intrin.h>
#else
#include <cpuid.h>
#endif

namespace ivbandit::detail::simd {

// eax, ebx, ecx, edx.
inline std::array<std::uint32_t, 4> processor_facts(std::uint32_t leaf) {
  std::array<std::uint32_t, 4> registers{};
#if defined(_MSC_VER)
  __cpuidex(reinterpret_cast<int*>(registers.data()), static_cast<int>(leaf), 0);
#else
  __cpuid_count(leaf, 0, registers[0], registers[1], registers[2], registers[3]);
#endif
  return registers;
}

inline std::uint64_t registers_the_system_saves() {
#if defined(_MSC_VER)
  return _xgetbv(0);
#else
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

inline bool has_bits(std::uint64_t bits, std::uint64_t wanted) { return (bits & wanted) == wanted; }

inline bool runs_avx2() {
  constexpr std::uint32_t kFmaXsaveAndAvx = 1U << 12U | 1U << 27U | 1U << 28U;
  constexpr std::uint32_t kAvx2 = 1U << 5U;
  constexpr std::uint32_t kXmmAndYmm = 0b110;
  return processor_facts(0)[0] >= 7 && has_bits(processor_facts(1)[2], kFmaXsaveAndAvx) &&
         has_bits(processor_facts(7)[1], kAvx2) &&
         has_bits(registers_the_system_saves(), kXmmAndYmm);
}

inline bool runs_avx512() {
  constexpr std::uint32_t kFoundationAndDq = 1U << 16U | 1U << 17U;
  constexpr std::uint32_t kMasksAndZmm = 0b1110'0000;
  return runs_avx2() && has_bits(processor_facts(7)[1], kFoundationAndDq) &&
         has_bits(registers_the_system_saves(), kMasksAndZmm);
}

}  // namespace ivbandit::detail::simd
