dtrans_library(dtrans
  SOURCES model.cpp open_folder.cpp session.cpp tokenizer.cpp
  USES dtrans_support dtrans_model dtrans_compiler dtrans_runtime dtrans_cpu dtrans_hub
       dtrans_tokenizer)
add_library(dtrans::dtrans ALIAS dtrans)
