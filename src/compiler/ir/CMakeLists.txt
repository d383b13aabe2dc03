dtrans_library(dtrans_ir
  SOURCES describe.cpp embed.cpp layout.cpp program.cpp stages.cpp
  USES dtrans_support dtrans_numerics)
