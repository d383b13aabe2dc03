# xgrammar does the constrained decoding. No distribution packages its C++ library, so it is built
# from its source package, which scripts/build fetches. Its own CMakeLists.txt would also build
# Python bindings, with link-time optimisation and -Werror.
find_path(DTRANS_XGRAMMAR include/xgrammar/xgrammar.h
  HINTS $ENV{DTRANS_TOOLS} $ENV{XDG_CACHE_HOME}/dtrans $ENV{HOME}/.cache/dtrans
  PATH_SUFFIXES xgrammar-0.2.9 NO_DEFAULT_PATH
  DOC "xgrammar's unpacked source package, for JSON schemas and forced tool calls")
if(NOT DTRANS_XGRAMMAR)
  message(STATUS "Building without JSON schemas: DTRANS_XGRAMMAR does not name xgrammar's source")
  return()
endif()

file(GLOB sources ${DTRANS_XGRAMMAR}/cpp/*.cc ${DTRANS_XGRAMMAR}/cpp/converter_ext/*.cc
  ${DTRANS_XGRAMMAR}/cpp/support/*.cc)
add_library(xgrammar STATIC ${sources})
target_include_directories(xgrammar SYSTEM PUBLIC ${DTRANS_XGRAMMAR}/include
  ${DTRANS_XGRAMMAR}/3rdparty/picojson ${DTRANS_XGRAMMAR}/3rdparty/dlpack/include)
# With the last of these, it reports to src/formats/grammar/compiler.cpp, and prints nothing.
target_compile_definitions(xgrammar PRIVATE
  XGRAMMAR_ENABLE_CPPTRACE=0 XGRAMMAR_ENABLE_INTERNAL_CHECK=0 XGRAMMAR_LOG_CUSTOMIZE=1)
target_compile_options(xgrammar PRIVATE -w $<$<CONFIG:Release>:-O1>)
target_precompile_headers(xgrammar PRIVATE <algorithm> <functional> <map> <memory> <optional>
  <sstream> <string> <unordered_map> <unordered_set> <variant> <vector> <picojson.h>)
set_target_properties(xgrammar PROPERTIES
  CXX_STANDARD 17
  CXX_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON
  UNITY_BUILD OFF
  EXPORT_COMPILE_COMMANDS OFF
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/xgrammar)
