dtrans_library(dtrans_archive
  SOURCES archive.cpp manifest.cpp saved_program.cpp version1.cpp
  USES dtrans_support dtrans_numerics dtrans_model dtrans_ir dtrans_tokenizer
       nlohmann_json::nlohmann_json)
