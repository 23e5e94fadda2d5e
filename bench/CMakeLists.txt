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

sources_in(os)
launchbench_layer(os SOURCES ${sources} USES fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

sources_in(core)
launchbench_layer(core SOURCES ${sources} "${build_info}" USES launchbench_os HEADER_ONLY ${json})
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

# The name under which version 0.1.0 exported the folders from cuda to worker.
add_library(launchbench_gpu INTERFACE)
set_target_properties(launchbench_gpu PROPERTIES EXPORT_NAME gpu)
target_link_libraries(launchbench_gpu INTERFACE launchbench_worker)

sources_in(output)
launchbench_layer(output SOURCES ${sources} USES launchbench_run launchbench_google
  HEADER_ONLY ${json})

sources_in(trace)
launchbench_layer(trace SOURCES ${sources} USES launchbench_output HEADER_ONLY ${json})

sources_in(tune)
launchbench_layer(tune SOURCES ${sources} USES launchbench_worker launchbench_output
  HEADER_ONLY ${json})

sources_in(advise)
launchbench_layer(advise SOURCES ${sources} USES launchbench_trace HEADER_ONLY ${json})

sources_in(capture)
launchbench_layer(capture SOURCES ${sources} USES launchbench_advise HEADER_ONLY ${json})

sources_in(cli)
launchbench_layer(launchbench SOURCES ${sources} USES launchbench_tune launchbench_capture
  HEADER_ONLY CLI11::CLI11)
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

  # It is loaded into other people's programs: it brings its own C++ library, exports only its
  # entry points, and is never sanitized.
  sources_in(record)
  set(record_sources ${sources})
  sources_in(inject)
  add_library(launchbench_inject MODULE ${sources} ${record_sources})
  block()
    set(LAUNCHBENCH_SANITIZE OFF)
    launchbench_configure(launchbench_inject)
  endblock()
  target_include_directories(launchbench_inject SYSTEM PRIVATE
    "${LAUNCHBENCH_CUPTI_INCLUDE}" ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(launchbench_inject PRIVATE ${json} Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(launchbench_inject PRIVATE -static-libstdc++ -static-libgcc
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/inject/exports.map" "LINKER:-z,nodelete")
  set_target_properties(launchbench_inject PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/launchbench")
  add_dependencies(launchbench launchbench_inject)
endif()
