if(NOT DTRANS_HAS_CUDA)
  dtrans_library(dtrans_cuda SOURCES absent.cpp)
  return()
endif()

# The runtime is static and opens the driver only when asked, so the binary starts without one.
dtrans_library(dtrans_cuda
  SOURCES cuda_device.cpp image.cpp memory.cpp operations.cpp resources.cpp
  USES dtrans_support dtrans_numerics dtrans_ir dtrans_engine CUDA::cudart_static)

# Code for 8.0 also runs on 8.6 and 8.9. Later GPUs compile the PTX.
set(targets -gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_80,code=sm_80
  "-gencode=arch=compute_90,code=[sm_90,compute_90]")
# Blackwell could run that PTX too, but only with a driver as new as the toolkit.
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND targets -gencode=arch=compute_100,code=sm_100 -gencode=arch=compute_120,code=sm_120)
endif()
# One architecture takes a fraction of the time, and every supported GPU can compile its PTX.
if(DTRANS_QUICK_BUILD)
  set(targets "-gencode=arch=compute_75,code=[sm_75,compute_75]")
endif()
set(strict --Werror=all-warnings -Xptxas=--warning-as-error)
add_custom_command(OUTPUT launch.o
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${DTRANS_CUDA_HOST_COMPILER} -std=c++20 -O3
    ${targets} --expt-relaxed-constexpr --fmad=false -lineinfo -Xcompiler=-fPIC,-fvisibility=hidden
    -Xptxas=--warn-on-spills,--warn-on-local-memory-usage "$<$<BOOL:${DTRANS_WERROR}>:${strict}>"
    -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src -MD -MF launch.d
    -c ${CMAKE_CURRENT_SOURCE_DIR}/launch.cu -o launch.o
  DEPENDS launch.cu
  DEPFILE launch.d
  COMMENT "Building CUDA object launch.o"
  COMMAND_EXPAND_LISTS VERBATIM)
target_sources(dtrans_cuda PRIVATE launch.o)
