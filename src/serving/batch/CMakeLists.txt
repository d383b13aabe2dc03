dtrans_library(dtrans_batch
  SOURCES journal.cpp ledger.cpp lines.cpp requests.cpp results.cpp
  USES dtrans_support dtrans_engine nlohmann_json::nlohmann_json)
