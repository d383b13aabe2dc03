dtrans_library(dtrans_timing
  SOURCES attending.cpp causes.cpp counting.cpp estimate.cpp fetching.cpp finishing.cpp
    multiplying.cpp pass.cpp ports.cpp stretches.cpp tasks.cpp workload.cpp
  USES dtrans_support dtrans_numerics dtrans_ir dtrans_lowering dtrans_backend)
