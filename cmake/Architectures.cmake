# Builds for the GPUs that are present, and otherwise for a portable set. `native` would not do:
# with no GPU it only warns, and it cannot be named in an error message.
if(choose_architectures)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE reported RESULT_VARIABLE status ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" present "${reported}")
  list(REMOVE_DUPLICATES present)
  string(REPLACE "." "" present "${present}")

  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-code OUTPUT_VARIABLE supported)
  string(REGEX MATCHALL "[0-9]+" supported "${supported}")
  set(chosen "")
  foreach(architecture IN LISTS present)
    if(status EQUAL 0 AND architecture IN_LIST supported)
      list(APPEND chosen "${architecture}-real")
    endif()
  endforeach()
  if(NOT chosen)
    # The last also carries PTX, which newer GPUs compile when they load it.
    set(chosen 75-real 80-real 90)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${chosen}" CACHE STRING "CUDA architectures" FORCE)
endif()
message(STATUS "launchbench: CUDA architectures ${CMAKE_CUDA_ARCHITECTURES}")
