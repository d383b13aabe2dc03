dtrans_library(dtrans_archive
  SOURCES archive.cpp manifest.cpp
  USES dtrans_support dtrans_model dtrans_ir dtrans_lowering dtrans_tokenizer
       nlohmann_json::nlohmann_json)
