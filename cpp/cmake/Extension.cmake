# The Python extension. Its hot loops pick their instruction set as it runs.
find_package(pybind11 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE ivbandit::ivbandit)
target_compile_definitions(_core PRIVATE EIGEN_MPL2_ONLY)
# One translation unit compiles the headers once, not once for each file.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(NOT MSVC)
  target_compile_options(_core PRIVATE -O2 -ftree-vectorize -fno-math-errno)
endif()
install(TARGETS _core DESTINATION ivbandit)
