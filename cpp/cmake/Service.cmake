# ivbandit::service compiles the body of Service once, and only if something links it.
function(ivbandit_add_service)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/ivbandit_service_body.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT "#include <ivbandit/serving/service_body.hpp>\n")
  add_library(ivbandit_service_body STATIC EXCLUDE_FROM_ALL "${source}")
  add_library(ivbandit::service ALIAS ivbandit_service_body)
  set_target_properties(ivbandit_service_body PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(ivbandit_service_body PUBLIC ivbandit::ivbandit)
endfunction()
