dtrans_library(dtrans_lowering
  SOURCES balance.cpp compile.cpp constants.cpp convert.cpp embedding.cpp gather.cpp plan.cpp program_builder.cpp
    rope.cpp rounding.cpp square_matrix.cpp
  USES dtrans_support dtrans_numerics dtrans_model dtrans_ir)
