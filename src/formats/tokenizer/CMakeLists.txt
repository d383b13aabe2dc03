dtrans_library(dtrans_tokenizer
  SOURCES added_tokens.cpp auto_tokenizer.cpp bpe.cpp byte_level.cpp decoder.cpp
    from_gguf.cpp from_json.cpp known_stages.cpp load.cpp normalizer.cpp pattern.cpp pieces.cpp pipeline.cpp
    pre_tokenizer.cpp saved.cpp sentencepiece.cpp side_files.cpp steps.cpp text_stream.cpp
  USES dtrans_support dtrans_model PkgConfig::PCRE2 PkgConfig::UTF8PROC)
target_include_directories(dtrans_tokenizer SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
