cmake_minimum_required(VERSION 3.20)

file(STRINGS python/ivbandit/_version.py version_line REGEX "^__version__ = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(ivbandit VERSION ${version} LANGUAGES CXX)

# As another project's subdirectory this installs nothing, even if that project is a wheel.
string(COMPARE EQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" top_level)
set(building_wheel OFF)
if(SKBUILD AND top_level)
  set(building_wheel ON)
endif()

if(building_wheel)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  # Under build isolation CMake cannot find the Eigen that pip installed by itself.
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix'))"
    OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  find_package(Eigen3 REQUIRED NO_MODULE PATHS "${eigen_prefix}" NO_DEFAULT_PATH)
elseif(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 REQUIRED NO_MODULE)
endif()
find_package(Threads REQUIRED)

add_library(ivbandit_header_only INTERFACE)
add_library(ivbandit::header_only ALIAS ivbandit_header_only)
target_include_directories(ivbandit_header_only INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>")
target_link_libraries(ivbandit_header_only INTERFACE Eigen3::Eigen)

include(cpp/cmake/Libraries.cmake)
ivbandit_add_libraries(ivbandit_header_only "${PROJECT_SOURCE_DIR}/cpp/include")
add_library(ivbandit::ivbandit ALIAS ivbandit_compiled_core)
add_library(ivbandit::service ALIAS ivbandit_compiled_service)

if(top_level)
  include(cpp/cmake/Install.cmake)
endif()
if(building_wheel)
  include(cpp/cmake/Extension.cmake)
endif()
