dtrans_library(dtrans_batch COLD
  SOURCES journal.cpp lines.cpp request_queue.cpp requests.cpp result_line.cpp results.cpp
  USES dtrans_support dtrans_engine dtrans_chat dtrans_loader dtrans_openai
       nlohmann_json::nlohmann_json)
