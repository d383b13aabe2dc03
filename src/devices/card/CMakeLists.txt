dtrans_library(dtrans_card
  SOURCES card.cpp card_device.cpp counters.cpp known_answer.cpp output_reader.cpp
  USES dtrans_support dtrans_numerics dtrans_model dtrans_ir dtrans_lowering dtrans_engine dtrans_cpu
    dtrans_quantiser dtrans_backend dtrans_timing)
