dtrans_library(dtrans_tokenizer
  SOURCES added_tokens.cpp bpe.cpp byte_level.cpp decoder.cpp load.cpp normalizer.cpp pattern.cpp
          pipeline.cpp pre_tokenizer.cpp steps.cpp text_stream.cpp
  USES dtrans_support PkgConfig::PCRE2 PkgConfig::UTF8PROC)
