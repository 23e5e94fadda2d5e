include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(launchbench_unit_tests ${unit_sources})
launchbench_configure(launchbench_unit_tests)
launchbench_precompile(launchbench_unit_tests)
target_link_libraries(launchbench_unit_tests PRIVATE
  launchbench::launchbench nlohmann_json::nlohmann_json GTest::gtest_main)
target_include_directories(launchbench_unit_tests SYSTEM PRIVATE "${LAUNCHBENCH_CUPTI_INCLUDE}")

# A compiled file for `tune` to read, since these tests cannot start a compiler of their own.
set(sample_source "${CMAKE_CURRENT_SOURCE_DIR}/fixtures/sample_kernels.cu")
set(sample_cubin "${CMAKE_CURRENT_BINARY_DIR}/sample_kernels.cubin")
add_custom_command(OUTPUT "${sample_cubin}" DEPENDS "${sample_source}" VERBATIM
  COMMAND "${CMAKE_CUDA_COMPILER}" -cubin -arch=sm_90 -o "${sample_cubin}" "${sample_source}")
target_sources(launchbench_unit_tests PRIVATE "${sample_cubin}")
target_compile_definitions(launchbench_unit_tests PRIVATE "SAMPLE_CUBIN=\"${sample_cubin}\""
  "TEST_DATA=\"${CMAKE_CURRENT_SOURCE_DIR}/data\"" "CXX_COMPILER=\"${CMAKE_CXX_COMPILER}\"")
gtest_discover_tests(launchbench_unit_tests DISCOVERY_MODE PRE_TEST)

# The real command line around benchmarks that misbehave; the Python tests drive it.
add_executable(launchbench_faulty
  fixtures/host_faults.cpp fixtures/gpu_faults.cpp fixtures/gpu_work.cpp fixtures/fault_kernels.cu)
launchbench_configure(launchbench_faulty)
target_link_libraries(launchbench_faulty PRIVATE launchbench::main)

# Session in a program of its own; tests/gpu/test_session.py runs each of its tests alone.
add_executable(launchbench_session_tests gpu/session_test.cpp)
launchbench_configure(launchbench_session_tests)
target_include_directories(launchbench_session_tests SYSTEM PRIVATE "${LAUNCHBENCH_CUPTI_INCLUDE}")
target_link_libraries(launchbench_session_tests PRIVATE launchbench_timing GTest::gtest_main)

# For `scripts/benchmark search`.
add_executable(launchbench_search_replay ../scripts/benchmarks/search_replay.cpp)
launchbench_configure(launchbench_search_replay)
target_link_libraries(launchbench_search_replay PRIVATE launchbench_tune)

# Stand-ins for a profiler and for drivers, loaded into the program under test.
function(launchbench_stand_in target source folder file_name)
  add_library(${target} MODULE ${source})
  launchbench_configure(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file_name}
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
endfunction()
launchbench_stand_in(launchbench_nvtx_log fixtures/nvtx_log.cpp nvtx libnvtx_log.so)
launchbench_stand_in(launchbench_old_driver fixtures/old_driver.cpp old_driver libcuda.so.1)

# A driver and a CUPTI that run nothing, and programs for them, to test the injected library.
# Like that library, they are loaded into programs that are not sanitized.
block()
  set(LAUNCHBENCH_SANITIZE OFF)
  add_library(launchbench_pretend_cupti SHARED fixtures/pretend/cupti.cpp)
  add_library(launchbench_pretend_driver SHARED
    fixtures/pretend/driver.cpp fixtures/pretend/memory.cpp fixtures/pretend/queue.cpp)
  add_executable(launchbench_pretend_program fixtures/pretend/program.cpp)
  add_executable(launchbench_pretend_sampler fixtures/pretend/sampler.cpp)
  target_compile_definitions(launchbench_pretend_sampler PRIVATE "SAMPLE_CUBIN=\"${sample_cubin}\"")
  foreach(part cupti driver program sampler)
    launchbench_configure(launchbench_pretend_${part})
    target_include_directories(launchbench_pretend_${part} SYSTEM PRIVATE
      "${LAUNCHBENCH_CUPTI_INCLUDE}" ${CUDAToolkit_INCLUDE_DIRS})
    set_target_properties(launchbench_pretend_${part} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/pretend"
      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/pretend")
  endforeach()
  set_target_properties(launchbench_pretend_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)
  set_target_properties(launchbench_pretend_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  target_link_libraries(launchbench_pretend_driver PUBLIC launchbench_pretend_cupti ${CMAKE_DL_LIBS})
  foreach(part program sampler)
    target_link_libraries(launchbench_pretend_${part} PRIVATE
      launchbench_pretend_driver Threads::Threads)
  endforeach()
  # As distributions build, so that the table of addresses is read-only.
  target_link_options(launchbench_pretend_program PRIVATE "LINKER:-z,now,-z,relro")
  target_compile_options(launchbench_pretend_program PRIVATE -g1)
endblock()
add_dependencies(launchbench_unit_tests launchbench_pretend_driver)
target_compile_definitions(launchbench_unit_tests PRIVATE
  "PRETEND_DRIVER=\"$<TARGET_FILE:launchbench_pretend_driver>\"")
