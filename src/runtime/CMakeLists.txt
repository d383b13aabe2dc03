dtrans_library(dtrans_runtime
  SOURCES digest.cpp generate.cpp perplexity.cpp sampler.cpp sequence.cpp softmax.cpp
  USES dtrans_support)
target_include_directories(dtrans_runtime SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
