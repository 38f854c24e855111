# The Python extension, once for each instruction set, and the small module that picks between them.
find_package(pybind11 CONFIG REQUIRED)

if(NOT IVBANDIT_VARIANTS)
  set(IVBANDIT_VARIANTS baseline)
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles(
    "#if !defined(__x86_64__) && !defined(_M_X64)\n#error\n#endif\nint main() {}" IVBANDIT_X86_64)
  if(IVBANDIT_X86_64)
    list(APPEND IVBANDIT_VARIANTS avx2)
  endif()
endif()

Python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu.cpp)
install(TARGETS _cpu DESTINATION ivbandit)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(FILTER binding_sources EXCLUDE REGEX "cpu.cpp$")

foreach(variant IN LISTS IVBANDIT_VARIANTS)
  set(target _core_${variant})
  pybind11_add_module(${target} NO_EXTRAS ${binding_sources})
  target_link_libraries(${target} PRIVATE ivbandit::ivbandit)
  target_compile_definitions(${target} PRIVATE EIGEN_MPL2_ONLY IVBANDIT_MODULE=${target})
  # One translation unit compiles Eigen's kernels once, not once for each file.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -O2 -ftree-vectorize -fno-math-errno)
  endif()
  if(variant STREQUAL avx2)
    target_compile_options(${target} PRIVATE $<IF:$<BOOL:${MSVC}>,/arch:AVX2,-march=x86-64-v3>)
  elseif(NOT variant STREQUAL baseline)
    message(FATAL_ERROR "IVBANDIT_VARIANTS takes baseline and avx2, got ${variant}")
  endif()
  install(TARGETS ${target} DESTINATION ivbandit)
endforeach()
