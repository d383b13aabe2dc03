dtrans_library(dtrans_batch COLD
  SOURCES journal.cpp lines.cpp request_queue.cpp requests.cpp results.cpp
  USES dtrans_support dtrans_engine nlohmann_json::nlohmann_json)
