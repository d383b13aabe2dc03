dtrans_library(dtrans_runtime
  SOURCES batcher.cpp chain.cpp compare.cpp cycles.cpp device.cpp digest.cpp generate.cpp
          perplexity.cpp sampler.cpp sequence.cpp softmax.cpp
  USES dtrans_support dtrans_compiler)
target_include_directories(dtrans_runtime SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
