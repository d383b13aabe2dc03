dtrans_library(dtrans_adapter
  SOURCES lora.cpp lora_config.cpp merge.cpp
  USES dtrans_support dtrans_numerics dtrans_model dtrans_tokenizer)
