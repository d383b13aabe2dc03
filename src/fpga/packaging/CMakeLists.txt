dtrans_library(dtrans_packaging COLD
  SOURCES flat_top.cpp package.cpp vitis.cpp
  USES dtrans_support dtrans_backend dtrans_synthesis)
