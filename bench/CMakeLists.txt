# One library for each folder. tests/packaging/test_layers.py says which may include which.
function(sources_in folder)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS "${folder}/*.cpp")
  list(FILTER found EXCLUDE REGEX "/main\\.cpp$")
  set(sources ${found} PARENT_SCOPE)
endfunction()

set(build_info "${CMAKE_CURRENT_BINARY_DIR}/build_info.cpp")
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit_folder)
if(SKBUILD)
  # pip builds in a temporary folder, which anyone could make again afterwards.
  set(toolkit_folder "")
endif()
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^([0-9]+)([0-9])[a-z]?(-real)?$" "\\1.\\2"
  OUTPUT_VARIABLE architectures)
list(JOIN architectures ", " architectures)
add_custom_target(launchbench_build_info BYPRODUCTS "${build_info}" VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${build_info}"
    "-DVERSION=${PROJECT_VERSION}" "-DBUILD_TYPE=$<CONFIG>" "-DARCHITECTURES=${architectures}"
    "-DTOOLKIT_VERSION=${CUDAToolkit_VERSION}" "-DTOOLKIT_FOLDER=${toolkit_folder}"
    -P "${PROJECT_SOURCE_DIR}/cmake/WriteBuildInfo.cmake")

set(json nlohmann_json::nlohmann_json)

sources_in(base)
launchbench_layer(base SOURCES ${sources})

sources_in(os)
launchbench_layer(os SOURCES ${sources} USES fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

sources_in(core)
launchbench_layer(core SOURCES ${sources} "${build_info}" USES launchbench_base launchbench_os
  HEADER_ONLY ${json})
add_dependencies(launchbench_core launchbench_build_info)

sources_in(cuda)
launchbench_layer(cuda SOURCES ${sources} USES launchbench_core launchbench_instruments)

sources_in(cupti)
launchbench_layer(cupti SOURCES ${sources} USES launchbench_cuda)
target_include_directories(launchbench_cupti SYSTEM PRIVATE "${LAUNCHBENCH_CUPTI_INCLUDE}")

sources_in(timing)
launchbench_layer(timing SOURCES ${sources} USES launchbench_cupti)

sources_in(google)
launchbench_layer(google SOURCES ${sources} USES launchbench_timing benchmark::benchmark)

sources_in(run)
launchbench_layer(run SOURCES ${sources} USES launchbench_core HEADER_ONLY ${json})

sources_in(worker)
launchbench_layer(worker SOURCES ${sources} USES launchbench_google launchbench_run)

sources_in(output)
launchbench_layer(output SOURCES ${sources} USES launchbench_run launchbench_google
  HEADER_ONLY ${json})

sources_in(trace)
launchbench_layer(trace SOURCES ${sources} USES launchbench_output HEADER_ONLY ${json})

sources_in(tune)
launchbench_layer(tune SOURCES ${sources} USES launchbench_worker launchbench_output
  HEADER_ONLY ${json})
target_link_libraries(launchbench_tune PRIVATE ${zip_library})

sources_in(timeline)
launchbench_layer(timeline SOURCES ${sources} USES launchbench_core HEADER_ONLY ${json})
target_include_directories(launchbench_timeline SYSTEM PRIVATE "${LAUNCHBENCH_RAPIDJSON_INCLUDE}")

sources_in(program)
launchbench_layer(program SOURCES ${sources} USES launchbench_timeline launchbench_output
  HEADER_ONLY ${json})

sources_in(steps)
launchbench_layer(steps SOURCES ${sources} USES launchbench_timeline)

sources_in(advise)
launchbench_layer(advise SOURCES ${sources} USES launchbench_steps launchbench_program
  launchbench_trace HEADER_ONLY ${json})

sources_in(swapping)
launchbench_layer(swapping SOURCES ${sources} USES launchbench_program launchbench_steps
  HEADER_ONLY ${json})

sources_in(cli)
launchbench_layer(launchbench SOURCES ${sources} USES launchbench_tune launchbench_advise
  launchbench_swapping HEADER_ONLY CLI11::CLI11)
target_include_directories(launchbench_launchbench SYSTEM PRIVATE "${LAUNCHBENCH_TOML_INCLUDE}")
target_include_directories(launchbench_launchbench INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(launchbench_launchbench INTERFACE cxx_std_17)
add_library(launchbench::launchbench ALIAS launchbench_launchbench)

launchbench_layer(main SOURCES cli/main.cpp USES launchbench_launchbench)
add_library(launchbench::main ALIAS launchbench_main)

if(LAUNCHBENCH_BUILD_PROGRAM)
  # Objects, since a linker would drop benchmarks that nothing refers to from an archive.
  sources_in(suites)
  launchbench_layer(suites OBJECTS SOURCES ${sources} USES launchbench_worker launchbench_kernels)
  add_executable(launchbench)
  launchbench_configure(launchbench)
  target_link_libraries(launchbench PRIVATE launchbench_suites launchbench::main)

  # These are loaded into other people's programs. They bring their own C++ library, export only
  # their entry points, and are never sanitized.
  function(launchbench_injected name folder)
    add_library(launchbench_${name} MODULE ${ARGN})
    set(LAUNCHBENCH_SANITIZE OFF)
    launchbench_configure(launchbench_${name})
    target_link_options(launchbench_${name} PRIVATE -static-libstdc++ -static-libgcc
      "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${folder}/exports.map"
      "LINKER:-z,nodelete,--as-needed")
    # Each of the program's launches passes through here. The queue prefetches for writing, and a
    # call through the PLT is one more line of code to fetch.
    target_compile_options(launchbench_${name} PRIVATE -fno-plt
      $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprfchw>)
    set_target_properties(launchbench_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/launchbench")
    add_dependencies(launchbench launchbench_${name})
  endfunction()

  sources_in(inject/loader)
  launchbench_injected(audit inject/loader ${sources})

  sources_in(inject)
  list(FILTER sources EXCLUDE REGEX "/inject/loader/")
  launchbench_injected(inject inject/start ${sources} base/kernel_name.cpp base/pattern.cpp
    os/elf_file.cpp timeline/lines.cpp)
  launchbench_precompile(launchbench_inject)
  target_include_directories(launchbench_inject SYSTEM PRIVATE
    "${LAUNCHBENCH_CUPTI_INCLUDE}" ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(launchbench_inject PRIVATE ${json} Threads::Threads ${CMAKE_DL_LIBS})
endif()
