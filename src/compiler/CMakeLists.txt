dtrans_library(dtrans_compiler
  SOURCES compile.cpp convert.cpp embedding.cpp gather.cpp layout.cpp plan.cpp program.cpp
    rotary.cpp rounding.cpp stages.cpp
  USES dtrans_support dtrans_numerics dtrans_model)
