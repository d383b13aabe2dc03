dtrans_library(dtrans COLD
  SOURCES accelerator.cpp batch.cpp chat.cpp cluster.cpp devices.cpp estimate.cpp explore.cpp
    int4_cache.cpp model.cpp session.cpp source.cpp synthesis.cpp tokenizer.cpp verify.cpp
  USES dtrans_support dtrans_model dtrans_ir dtrans_lowering dtrans_engine dtrans_cpu dtrans_cuda
       dtrans_quantiser dtrans_backend dtrans_timing dtrans_report
       dtrans_card dtrans_rtl dtrans_xrt dtrans_synthesis
       dtrans_packaging dtrans_hub dtrans_tokenizer dtrans_archive dtrans_batch dtrans_cluster)
add_library(dtrans::dtrans ALIAS dtrans)
