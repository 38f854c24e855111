# The Python extension. Its hot loops pick their instruction set as it runs.
find_package(pybind11 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE ivbandit::ivbandit)
target_compile_definitions(ivbandit_compiled_core PUBLIC EIGEN_MPL2_ONLY)
set_target_properties(ivbandit_compiled_core PROPERTIES CXX_VISIBILITY_PRESET hidden)
if(NOT MSVC)
  target_compile_options(ivbandit_compiled_core PUBLIC -O2 -ftree-vectorize -fno-math-errno)
endif()

# What nearly every unit starts with is parsed once. An edit to a policy leaves it as it is.
target_precompile_headers(ivbandit_compiled_core PUBLIC <ivbandit/learning/guarded_learners.hpp>)
target_precompile_headers(_core PRIVATE cpp/bindings/convert.hpp)

# Each translation unit pays for pybind11 again, so there are few. Only the first knows the policies.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set(groups_policies policies backstage shortcuts)
set(groups_statistics linear evaluation inference demand)
set(groups_rest regression kernels theory explore envs simulation blocks saving shares module)
foreach(group policies statistics rest)
  foreach(name IN LISTS groups_${group})
    set_source_files_properties(cpp/bindings/${name}.cpp PROPERTIES UNITY_GROUP ${group})
  endforeach()
endforeach()
install(TARGETS _core DESTINATION ivbandit)
