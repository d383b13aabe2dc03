// The ways in which models write tool calls.
#pragma once

#include <optional>
#include <set>

#include "dtrans/chat_template.h"

namespace dtrans::chat {

enum class ToolFormat {
  none,
  hermes,    ///< <tool_call>{"name": ..., "arguments": ...}</tool_call>, as Qwen3 has it too.
  llama3,    ///< {"name": ..., "parameters": ...} as the whole reply.
  qwen_xml,  ///< <tool_call><function=NAME><parameter=KEY>VALUE</parameter></function></tool_call>
  gemma4,    ///< <|tool_call>call:NAME{KEY:VALUE}<tool_call|>
  lfm2,      ///< <|tool_call_start|>[NAME(KEY=VALUE), ...]<|tool_call_end|>
  granite3,  ///< <|tool_call|>[{"name": ..., "arguments": ...}, ...] to the reply's end.
};

/// Either is empty if the format has none.
struct Tags {
  std::string_view open;
  std::string_view close;
};
Tags tags_of(ToolFormat format);

/// What is written before and after the arguments, as JSON, in a call of this tool.
std::pair<std::string, std::string> text_around_arguments(ToolFormat format, std::string_view name);

/// The tools and keys whose schemas ask for a string. `qwen_xml` writes 7 and "7" alike.
using StringArguments = std::set<std::pair<std::string, std::string>>;

/// Parses the text between the tags. Returns no calls unless all of it is valid.
std::vector<ToolCall> parse_calls(ToolFormat format, std::string_view text,
                                  const StringArguments& strings);

}  // namespace dtrans::chat
