find_package(Threads REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

if(DTRANS_CUDA AND NOT CMAKE_CROSSCOMPILING)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
  set(DTRANS_HAS_CUDA ON)
endif()

add_library(dtrans_fmt INTERFACE)
if(DTRANS_CORE_ONLY)
  # Debian's cross compilers read the host's headers, but cannot link its libraries.
  target_compile_definitions(dtrans_fmt INTERFACE FMT_HEADER_ONLY)
  return()
endif()

find_package(fmt 8 REQUIRED)
target_link_libraries(dtrans_fmt INTERFACE fmt::fmt)

find_package(CLI11 2.1 REQUIRED)
find_package(CURL 7.62 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(tomlplusplus 3.3 REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
