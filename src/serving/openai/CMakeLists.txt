dtrans_library(dtrans_openai COLD
  SOURCES choice.cpp request.cpp response.cpp tools.cpp
  USES dtrans_support dtrans_engine dtrans_tokenizer dtrans_jinja dtrans_chat dtrans_loader
       nlohmann_json::nlohmann_json)
