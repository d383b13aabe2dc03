dtrans_library(dtrans_cpu
  SOURCES cpu_device.cpp kv_cache.cpp matmul_runner.cpp reference_device.cpp states.cpp vector_device.cpp
  USES dtrans_support dtrans_engine dtrans_numerics dtrans_ir)

target_sources(dtrans_cpu PRIVATE kernels/portable.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(dtrans_cpu PRIVATE kernels/avx2.cpp kernels/avx_vnni.cpp kernels/avx512.cpp)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(dtrans_cpu PRIVATE kernels/neon.cpp)
endif()
# Each includes the same kernels, for its own instructions.
set_source_files_properties(kernels/portable.cpp kernels/avx2.cpp kernels/avx_vnni.cpp
  kernels/avx512.cpp kernels/neon.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
