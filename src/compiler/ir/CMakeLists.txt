dtrans_library(dtrans_ir
  SOURCES layout.cpp program.cpp stages.cpp
  USES dtrans_support dtrans_numerics)
