// Says whether the AVX2 module can be imported: an illegal instruction could not be caught.
#include <Python.h>

#include <array>
#include <cstdint>

#if defined(_M_X64)
#include <immintrin.h>
#include <intrin.h>
#elif defined(__x86_64__)
#include <cpuid.h>
#endif

namespace {

#if defined(_M_X64) || defined(__x86_64__)

// eax, ebx, ecx, edx.
std::array<std::uint32_t, 4> cpuid(std::uint32_t leaf) {
  std::array<std::uint32_t, 4> registers{};
#if defined(_M_X64)
  __cpuidex(reinterpret_cast<int*>(registers.data()), static_cast<int>(leaf), 0);
#else
  __cpuid_count(leaf, 0, registers[0], registers[1], registers[2], registers[3]);
#endif
  return registers;
}

std::uint64_t registers_the_system_saves() {
#if defined(_M_X64)
  return _xgetbv(0);
#else
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

bool runs_x86_64_v3() {
  const auto has = [](std::uint64_t bits, std::uint64_t wanted) {
    return (bits & wanted) == wanted;
  };
  // FMA, MOVBE, OSXSAVE, AVX and F16C; then BMI1, AVX2 and BMI2; then LZCNT.
  constexpr std::uint32_t kBasic = 1U << 12U | 1U << 22U | 1U << 27U | 1U << 28U | 1U << 29U;
  constexpr std::uint32_t kStructured = 1U << 3U | 1U << 5U | 1U << 8U;
  constexpr std::uint32_t kExtended = 1U << 5U;
  constexpr std::uint32_t kXmmAndYmm = 0b110;
  return cpuid(0)[0] >= 7 && has(cpuid(1)[2], kBasic) && has(cpuid(7)[1], kStructured) &&
         has(cpuid(0x80000001)[2], kExtended) && has(registers_the_system_saves(), kXmmAndYmm);
}

#else

bool runs_x86_64_v3() { return false; }

#endif

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_cpu", nullptr, -1, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {
  PyObject* module = PyModule_Create(&definition);
  if (module != nullptr &&
      PyModule_AddObjectRef(module, "has_avx2", runs_x86_64_v3() ? Py_True : Py_False) < 0) {
    Py_CLEAR(module);
  }
  return module;
}
