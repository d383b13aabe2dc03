dtrans_library(dtrans_engine
  SOURCES batcher.cpp chain.cpp compare.cpp cycles.cpp device.cpp generate.cpp perplexity.cpp
    sampler.cpp sequence.cpp softmax.cpp
  USES dtrans_support dtrans_numerics dtrans_ir dtrans_lowering)
