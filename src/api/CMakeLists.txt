dtrans_library(dtrans
  SOURCES accelerator.cpp devices.cpp model.cpp open_folder.cpp session.cpp tokenizer.cpp verify.cpp
  USES dtrans_support dtrans_model dtrans_compiler dtrans_runtime dtrans_cpu dtrans_backend
       dtrans_card dtrans_rtl dtrans_hub dtrans_tokenizer)
add_library(dtrans::dtrans ALIAS dtrans)
