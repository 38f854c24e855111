# Installs the headers and the CMake package: into the wheel, with Eigen, or into a prefix, without.
include(CMakePackageConfigHelpers)

if(building_wheel)
  set(root ivbandit)
  install(DIRECTORY "${eigen_prefix}/include/eigen3/Eigen" DESTINATION ${root}/include/eigen3)
  install(DIRECTORY cpp/licenses/ DESTINATION ${root}/include/eigen3)
else()
  set(root .)
endif()

install(DIRECTORY cpp/include/ivbandit DESTINATION ${root}/include)
write_basic_package_version_file("${PROJECT_BINARY_DIR}/ivbanditConfigVersion.cmake"
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cpp/cmake/ivbanditConfig.cmake cpp/cmake/Libraries.cmake
              "${PROJECT_BINARY_DIR}/ivbanditConfigVersion.cmake"
        DESTINATION ${root}/share/cmake/ivbandit)
