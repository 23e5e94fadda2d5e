cmake_minimum_required(VERSION 3.25)
project(time_it LANGUAGES CXX CUDA)

find_package(launchbench REQUIRED)

add_executable(time_it time_it.cu)
target_link_libraries(time_it PRIVATE launchbench::launchbench)
