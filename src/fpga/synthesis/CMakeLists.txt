dtrans_library(dtrans_synthesis COLD
  SOURCES analysis.cpp cells.cpp flow.cpp memory_mapping.cpp modules.cpp netlist.cpp nextpnr.cpp
    resource_model.cpp tools.cpp yosys.cpp
  USES dtrans_support dtrans_backend Threads::Threads)
