dtrans_library(dtrans_engine
  SOURCES compare.cpp cycle_counter.cpp cycles.cpp device.cpp drafter.cpp engine.cpp job.cpp
    job_queue.cpp logits_processor.cpp logprobs.cpp lookup_drafter.cpp model_drafter.cpp nucleus.cpp
    paged_kv_cache.cpp perplexity.cpp pipeline.cpp sampler.cpp sequence.cpp
    slot_kv_cache.cpp softmax.cpp state_cache.cpp top_logits.cpp
  USES dtrans_support dtrans_numerics dtrans_ir)
