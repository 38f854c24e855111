# Adds a static library, which is compiled with the caller's Eigen and flags, and only if something
# links it. Each of the headers becomes one translation unit.
function(ivbandit_add_compiled name uses)
  set(target ivbandit_compiled_${name})
  if(NOT TARGET ${target})
    add_library(${target} STATIC EXCLUDE_FROM_ALL)
    foreach(header IN LISTS ARGN)
      get_filename_component(unit "${header}" NAME_WE)
      set(source "${CMAKE_CURRENT_BINARY_DIR}/ivbandit_units/${unit}.cpp")
      file(CONFIGURE OUTPUT "${source}" CONTENT "#include <ivbandit/${header}>\n")
      target_sources(${target} PRIVATE "${source}")
      # A world must round its draws in lanes as it does alone. A precompiled header would undo that.
      if(unit STREQUAL "lanes")
        set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES
          SKIP_PRECOMPILE_HEADERS ON
          COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-ffp-contract=off>)
      endif()
    endforeach()
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_definitions(${target} PUBLIC IVBANDIT_COMPILED)
    # Without this, position-independent code inlines none of the library's functions.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
    target_link_libraries(${target} PUBLIC ${uses})
  endif()
endfunction()

# Completes the target `headers`, which has the include folders, and adds the libraries on top of it.
function(ivbandit_add_libraries headers include_folder)
  target_compile_features(${headers} INTERFACE cxx_std_17)
  target_compile_options(${headers} INTERFACE $<$<CXX_COMPILER_ID:MSVC>:/bigobj>
    $<$<AND:$<PLATFORM_ID:Windows>,$<CXX_COMPILER_ID:GNU>>:-Wa,-mbig-obj>)
  target_link_libraries(${headers} INTERFACE Threads::Threads)
  file(GLOB units RELATIVE "${include_folder}/ivbandit" "${include_folder}/ivbandit/units/*.hpp")
  ivbandit_add_compiled(core ${headers} ${units})
  ivbandit_add_compiled(service ivbandit_compiled_core serving/service_body.hpp)
endfunction()
