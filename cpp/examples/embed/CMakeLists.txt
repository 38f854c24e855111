cmake_minimum_required(VERSION 3.20)
project(embed LANGUAGES CXX)

set(IVBANDIT_SOURCE "" CACHE PATH "A checkout of ivbandit, to use in place of an installed one")
if(IVBANDIT_SOURCE)
  add_subdirectory("${IVBANDIT_SOURCE}" ivbandit)
else()
  find_package(ivbandit REQUIRED)
endif()

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE ivbandit::ivbandit)

add_executable(serve serve.cpp)
target_link_libraries(serve PRIVATE ivbandit::service)
