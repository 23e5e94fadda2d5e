include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(launchbench_unit_tests ${unit_sources})
launchbench_configure(launchbench_unit_tests)
target_link_libraries(launchbench_unit_tests PRIVATE
  launchbench::launchbench nlohmann_json::nlohmann_json GTest::gtest_main)
gtest_discover_tests(launchbench_unit_tests DISCOVERY_MODE PRE_TEST)

# The real command line around benchmarks that misbehave; the Python tests drive it.
add_executable(launchbench_faulty
  fixtures/host_faults.cpp fixtures/gpu_faults.cpp fixtures/gpu_work.cpp fixtures/fault_kernels.cu)
launchbench_configure(launchbench_faulty)
target_link_libraries(launchbench_faulty PRIVATE launchbench::main)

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
