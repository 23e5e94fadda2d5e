cmake_minimum_required(VERSION 3.25)
project(names LANGUAGES CXX CUDA)

find_package(launchbench 0.1 REQUIRED)

add_executable(names names.cu)
foreach(target os core instruments run output tune launchbench)
  target_link_libraries(names PRIVATE launchbench::${target})
endforeach()
