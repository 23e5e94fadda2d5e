cmake_minimum_required(VERSION 3.25)
project(scale LANGUAGES CXX CUDA)

find_package(launchbench REQUIRED)

add_executable(scale scale.cu)
target_link_libraries(scale PRIVATE launchbench::main)
