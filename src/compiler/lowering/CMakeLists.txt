dtrans_library(dtrans_lowering
  SOURCES compile.cpp convert.cpp embedding.cpp gather.cpp plan.cpp qk_norm.cpp rope.cpp rounding.cpp
  USES dtrans_support dtrans_numerics dtrans_model dtrans_ir)
