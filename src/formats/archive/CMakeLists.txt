dtrans_library(dtrans_archive
  SOURCES archive.cpp manifest.cpp read_program.cpp version1.cpp write_program.cpp
  USES dtrans_support dtrans_numerics dtrans_model dtrans_ir dtrans_tokenizer
       nlohmann_json::nlohmann_json)
