# Always compiled, so that it keeps up with the parsers.
add_library(fuzzed_parsers OBJECT parsers.cpp)
dtrans_configure(fuzzed_parsers)
target_compile_options(fuzzed_parsers PRIVATE -O0)
target_compile_definitions(fuzzed_parsers PRIVATE DTRANS_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_libraries(fuzzed_parsers PUBLIC dtrans)
if(NOT DTRANS_FUZZ)
  return()
endif()

# Only the parsers guide the search, so the kernels keep their speed.
foreach(folder support model backend tokenizer archive jinja chat grammar openai batch)
  target_compile_options(dtrans_${folder} PRIVATE
    -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
endforeach()
add_executable(fuzz)
target_link_libraries(fuzz PRIVATE fuzzed_parsers -fsanitize=fuzzer)
