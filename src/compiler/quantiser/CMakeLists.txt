dtrans_library(dtrans_quantiser
  SOURCES budget.cpp calibration.cpp feedback.cpp int4.cpp matrix.cpp moments.cpp sensitivity.cpp
  USES dtrans_support dtrans_numerics dtrans_model dtrans_ir dtrans_lowering dtrans_engine dtrans_cpu)
