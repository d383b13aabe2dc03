dtrans_library(dtrans_chat COLD
  SOURCES conversation.cpp date.cpp format.cpp literal_reader.cpp named_templates.cpp prompt_encoder.cpp reply_parser.cpp
    tool_calls.cpp
  USES dtrans_support dtrans_tokenizer dtrans_jinja)
