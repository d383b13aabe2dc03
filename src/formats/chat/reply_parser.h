// Separates a reply into reasoning, content and tool calls, as it is written. However the text is
// cut into pieces, the parts add up to the same.
#pragma once

#include "formats/chat/tool_calls.h"

namespace dtrans::chat {

inline constexpr std::string_view kOpenReasoning = "<think>";
inline constexpr std::string_view kCloseReasoning = "</think>";

/// Whether a prompt ends with reasoning that it has opened.
bool opens_reasoning(std::string_view prompt);

void append(const ChatReply& more, ChatReply& reply);

class ReplyParser {
 public:
  ReplyParser(ToolFormat tools, bool starts_in_reasoning, StringArguments strings = {})
      : tools_(tools),
        strings_(std::move(strings)),
        state_(starts_in_reasoning ? State::reasoning : State::start) {}

  /// Returns the parts of the reply that this text makes certain. A tool call comes whole; one that
  /// is not valid is content.
  ChatReply push(std::string_view text);
  ChatReply finish();

 private:
  enum class State { start, reasoning, answer, content, tagged_call, bare_call };

  // Each is false if it has to wait for more text.
  bool advance(ChatReply& out);
  bool read_start();
  bool read_reasoning(ChatReply& out);
  bool read_answer();
  bool read_content(ChatReply& out);
  bool read_tagged_call(ChatReply& out);

  std::string take_before(std::string_view marker);

  ToolFormat tools_;
  StringArguments strings_;
  std::string_view close_reasoning_ = kCloseReasoning;
  State state_;
  std::string pending_;
  bool skips_space_ = state_ == State::reasoning;  // After a tag, space only lays the text out.
  // How far `pending_` has been searched for a call's end.
  std::size_t searched_ = 0;
};

}  // namespace dtrans::chat
