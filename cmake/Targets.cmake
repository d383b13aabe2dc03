# The settings that all of the project's code is compiled with.
function(dtrans_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC ${PROJECT_SOURCE_DIR}/include
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE DTRANS_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE dtrans_fmt)
  target_compile_options(${target} PRIVATE
    # Exact results need each float operation rounded as it is written.
    -fno-fast-math -ffp-contract=off
    # Nothing reads the exception flags, and this lets loops with comparisons vectorise.
    -fno-trapping-math
    -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
    # A new enumerator does not compile until every switch over its type handles it.
    -Werror=switch
    # GCC takes the files of a unity build for headers.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
    $<$<BOOL:${DTRANS_WERROR}>:-Werror>)
endfunction()

# For a target with no hot code. A quick build optimises it less.
function(dtrans_cold target)
  if(DTRANS_QUICK_BUILD)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
  endif()
endfunction()

# Parsing these would be half of the build. scripts/lint checks the code without them.
set(DTRANS_COMMON_HEADERS
  <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <optional> <set>
  <span> <string> <variant> <vector> <fmt/format.h>)

# One library for one folder. USES lists all that it may call. A COLD one has no hot code.
function(dtrans_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "COLD" "" "SOURCES;USES")
  add_library(${name} STATIC ${ARG_SOURCES})
  dtrans_configure(${name})
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    # The shared library exports only what is marked DTRANS_API.
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${name} PRIVATE -fno-semantic-interposition)
  if(ARG_COLD)
    dtrans_cold(${name})
  endif()
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  set_property(GLOBAL APPEND PROPERTY DTRANS_OBJECTS $<TARGET_OBJECTS:${name}>)
  # From GCC 13 on, a precompiled header serves only the level of optimisation that made it.
  set(level FULL)
  if(ARG_COLD AND DTRANS_QUICK_BUILD)
    set(level LESS)
  endif()
  get_property(first GLOBAL PROPERTY DTRANS_HEADERS_${level})
  if(first)
    target_precompile_headers(${name} REUSE_FROM ${first})
  else()
    target_precompile_headers(${name} PRIVATE ${DTRANS_COMMON_HEADERS})
    set_property(GLOBAL PROPERTY DTRANS_HEADERS_${level} ${name})
  endif()
endfunction()
