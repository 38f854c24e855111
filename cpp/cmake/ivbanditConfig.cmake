# Defines ivbandit::ivbandit, ivbandit::service and ivbandit::header_only. They use your Eigen if you
# have found one, else the wheel's, else the system's.
if(TARGET ivbandit::ivbandit)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
get_filename_component(_ivbandit_include "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
if(NOT TARGET Eigen3::Eigen AND NOT EXISTS "${_ivbandit_include}/eigen3/MPL-2.0.txt")
  find_dependency(Eigen3 NO_MODULE)
endif()

add_library(ivbandit::header_only INTERFACE IMPORTED)
target_include_directories(ivbandit::header_only INTERFACE "${_ivbandit_include}")
if(TARGET Eigen3::Eigen)
  target_link_libraries(ivbandit::header_only INTERFACE Eigen3::Eigen)
else()
  target_include_directories(ivbandit::header_only INTERFACE "${_ivbandit_include}/eigen3")
  target_compile_definitions(ivbandit::header_only INTERFACE EIGEN_MPL2_ONLY)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake")
ivbandit_add_libraries(ivbandit::header_only "${_ivbandit_include}")
unset(_ivbandit_include)

# Imported, so that a project can export its own targets that link these.
add_library(ivbandit::ivbandit INTERFACE IMPORTED)
target_link_libraries(ivbandit::ivbandit INTERFACE ivbandit_compiled_core)
add_library(ivbandit::service INTERFACE IMPORTED)
target_link_libraries(ivbandit::service INTERFACE ivbandit_compiled_service)
