# Compiles with NVIDIA's packages in pip's build environment, unless another nvcc was chosen.
if(DEFINED ENV{CUDACXX} OR DEFINED CMAKE_CUDA_COMPILER)
  return()
endif()

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import nvidia.cu13; print(*nvidia.cu13.__path__, sep=';')"
  OUTPUT_VARIABLE packaged OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
foreach(folder IN LISTS packaged)
  if(EXISTS "${folder}/bin/nvcc")
    set(CMAKE_CUDA_COMPILER "${folder}/bin/nvcc" CACHE FILEPATH "")
    # They have no lib64, and no links without a version.
    set(CMAKE_CUDA_FLAGS_INIT "-L${folder}/lib")
    set(CUDA_CUDART "${folder}/lib/libcudart.so.13" CACHE FILEPATH "")
    break()
  endif()
endforeach()
