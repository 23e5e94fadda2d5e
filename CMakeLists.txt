cmake_minimum_required(VERSION 3.25)

# Read before project(), which fills in a default of its own.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(choose_architectures ON)
endif()

if(SKBUILD)
  include(python/PipToolkit.cmake)
endif()

project(launchbench VERSION 0.3.0 LANGUAGES CXX CUDA
  DESCRIPTION "CUDA micro-benchmarks and launch tuning, timed as Nsight Systems times them")

option(LAUNCHBENCH_BUILD_PROGRAM "Build the launchbench binary" ${PROJECT_IS_TOP_LEVEL})
option(LAUNCHBENCH_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LAUNCHBENCH_BUILD_PYTHON "Build the Python module, which needs nanobind" OFF)
option(LAUNCHBENCH_INSTALL "Add install and packaging rules" ${PROJECT_IS_TOP_LEVEL})
option(LAUNCHBENCH_WERROR "Make compiler warnings errors" OFF)
option(LAUNCHBENCH_SANITIZE "Build host code with ASan and UBSan" OFF)
option(LAUNCHBENCH_PRECOMPILE "Precompile the standard headers, which hides a missing #include" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()

include(GNUInstallDirs)
include(cmake/Architectures.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(kernels)
add_subdirectory(bench)
if(LAUNCHBENCH_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(LAUNCHBENCH_BUILD_TESTS AND LAUNCHBENCH_BUILD_PROGRAM)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LAUNCHBENCH_INSTALL)
  include(cmake/Install.cmake)
endif()
