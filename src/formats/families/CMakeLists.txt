# Every file NAME.cpp but the registry is a family, and defines NAME(). Adding one edits nothing.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
set(names ${sources})
list(REMOVE_ITEM names registry.cpp)
list(TRANSFORM names REPLACE "(.*)\\.cpp" "FAMILY(\\1)")
list(JOIN names " " names)
file(CONFIGURE OUTPUT family_list.h CONTENT "#define DTRANS_EACH_FAMILY(FAMILY) ${names}\n")

dtrans_library(dtrans_families COLD
  SOURCES ${sources}
  USES dtrans_support dtrans_numerics dtrans_model)
target_include_directories(dtrans_families SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
