dtrans_library(dtrans_grammar
  SOURCES patterns.cpp schema.cpp vocabulary.cpp
  USES dtrans_support dtrans_engine dtrans_tokenizer)
if(TARGET xgrammar)
  target_sources(dtrans_grammar PRIVATE compiler.cpp)
  target_link_libraries(dtrans_grammar PRIVATE xgrammar)
else()
  target_sources(dtrans_grammar PRIVATE absent.cpp)
endif()
