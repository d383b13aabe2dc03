dtrans_library(dtrans_loader COLD
  SOURCES drafting.cpp int4_cache.cpp load.cpp loaded_model.cpp model_name.cpp source.cpp
  USES dtrans_support dtrans_model dtrans_ir dtrans_lowering dtrans_cuda dtrans_quantiser
       dtrans_backend dtrans_families dtrans_hub dtrans_tokenizer dtrans_adapter dtrans_archive
       dtrans_engine dtrans_cpu dtrans_chat dtrans_grammar)
