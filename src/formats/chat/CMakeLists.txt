dtrans_library(dtrans_chat COLD
  SOURCES conversation.cpp date.cpp format.cpp named_templates.cpp prompt_encoder.cpp reply_parser.cpp
  USES dtrans_support dtrans_tokenizer dtrans_jinja)
