# nvcc refuses a host compiler that is newer than it knows, as CUDA 12.0 does GCC 13. That must cost
# only the cuda device, not the whole build. Sets DTRANS_HAS_CUDA and DTRANS_CUDA_HOST_COMPILER.

# Cached, as by CMake's own CUDA language, so that it holds when the build configures itself again.
if(NOT "$ENV{CUDAHOSTCXX}" STREQUAL "")
  set(CMAKE_CUDA_HOST_COMPILER "$ENV{CUDAHOSTCXX}" CACHE STRING "nvcc's host compiler" FORCE)
endif()
set(DTRANS_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
if(CMAKE_CUDA_HOST_COMPILER)
  set(DTRANS_CUDA_HOST_COMPILER ${CMAKE_CUDA_HOST_COMPILER})
endif()

set(pair "${CUDAToolkit_NVCC_EXECUTABLE} ${CUDAToolkit_VERSION} with ${DTRANS_CUDA_HOST_COMPILER}")
if(NOT DTRANS_WORKING_CUDA STREQUAL pair)
  set(trial ${PROJECT_BINARY_DIR}/CMakeFiles/try_cuda)
  file(WRITE ${trial}.cu "#include <span>\n__global__ void nothing(std::span<int>) {}\n")
  execute_process(
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${DTRANS_CUDA_HOST_COMPILER} -std=c++20 -arch=sm_75
      -c ${trial}.cu -o ${trial}.o
    RESULT_VARIABLE status OUTPUT_VARIABLE complaint ERROR_VARIABLE complaint)
  if(NOT status EQUAL 0)
    string(SUBSTRING "${complaint}" 0 600 complaint)
    message(WARNING "Building without the cuda device, because ${pair} does not compile. "
      "Set CUDAHOSTCXX to a compiler that this CUDA supports. It said:\n${complaint}")
    return()
  endif()
  set(DTRANS_WORKING_CUDA "${pair}" CACHE INTERNAL "")
endif()
set(DTRANS_HAS_CUDA ON)
