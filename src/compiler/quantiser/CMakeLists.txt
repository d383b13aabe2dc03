dtrans_library(dtrans_quantiser
  SOURCES calibration.cpp feedback.cpp int4.cpp moments.cpp
  USES dtrans_support dtrans_numerics dtrans_model dtrans_ir dtrans_lowering dtrans_engine dtrans_cpu)
