dtrans_library(dtrans_explore COLD
  SOURCES estimate.cpp listing.cpp search.cpp
  USES dtrans_support dtrans_ir dtrans_engine dtrans_backend dtrans_timing dtrans_synthesis
       dtrans_report)
