dtrans_library(dtrans_runner COLD
  SOURCES batch_output.cpp cluster_plan.cpp run_batch.cpp run_rank.cpp run_server.cpp
  USES dtrans_support dtrans_ir dtrans_engine dtrans_backend dtrans_open dtrans_tokenizer
       dtrans_archive dtrans_chat dtrans_loader dtrans_batch dtrans_http dtrans_cluster)
