# The settings that all of this project's own targets share.
function(launchbench_configure target)
  # CMake 3.25 has no C++20 for nvcc, and the public headers promise C++17 anyway.
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON)
  target_include_directories(${target} PRIVATE
    "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/bench" "${PROJECT_SOURCE_DIR}/include")
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 sees overlapping copies in std::string where there are none (its bug 105651).
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>")
  endif()
  if(LAUNCHBENCH_WERROR)
    set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ON)
  endif()
  if(LAUNCHBENCH_SANITIZE)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address,undefined;-fno-sanitize-recover=all>")
    target_link_options(${target} PRIVATE
      "$<HOST_LINK:-fsanitize=address>" "$<HOST_LINK:-fsanitize=undefined>")
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      # UBSan's tables hold two million pointers, which each start would have to relocate.
      target_link_options(${target} PRIVATE "$<HOST_LINK:-no-pie>")
    endif()
  endif()
endfunction()

# launchbench_precompile(<target> [REUSE_FROM <a target with the same flags>])
# ccache does not store what is compiled this way, so a build that others draw on should not use it.
function(launchbench_precompile target)
  if(NOT LAUNCHBENCH_PRECOMPILE)
    return()
  elseif(ARGN)
    target_precompile_headers(${target} ${ARGN})
  else()
    target_precompile_headers(${target} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/standard_headers.hpp")
  endif()
  # GCC would otherwise keep searching those headers for garbage. The size is in KiB.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>")
endfunction()

# launchbench_layer(<name> SOURCES ... [USES ...] [HEADER_ONLY ...] [OBJECTS])
# Adds the library launchbench_<name>. HEADER_ONLY dependencies stay out of the installed package.
function(launchbench_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg OBJECTS "" "SOURCES;USES;HEADER_ONLY")
  set(target launchbench_${name})
  if(arg_OBJECTS)
    add_library(${target} OBJECT ${arg_SOURCES})
  else()
    add_library(${target} STATIC ${arg_SOURCES})
  endif()
  launchbench_configure(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  if(name STREQUAL "base")
    launchbench_precompile(${target})
  elseif(TARGET launchbench_base)
    launchbench_precompile(${target} REUSE_FROM launchbench_base)
  endif()
  target_link_libraries(${target} PUBLIC ${arg_USES})
  foreach(dependency IN LISTS arg_HEADER_ONLY)
    target_link_libraries(${target} PRIVATE "$<BUILD_INTERFACE:${dependency}>")
  endforeach()
endfunction()
