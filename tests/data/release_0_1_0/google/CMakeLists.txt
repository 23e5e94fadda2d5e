cmake_minimum_required(VERSION 3.25)
project(clear LANGUAGES CXX CUDA)

find_package(launchbench REQUIRED)

add_executable(clear clear.cu)
target_link_libraries(clear PRIVATE launchbench::launchbench)
