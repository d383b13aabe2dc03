// One job's tokens as text: for a chat, as reasoning, content and tool calls.
#pragma once

#include "serving/openai/request.h"

namespace dtrans::openai {

class Choice {
 public:
  /// `tokenizer` must outlive this. `index` is among the request's jobs.
  Choice(const loader::ModelTokenizer& tokenizer, const Request& request, std::size_t index);

  /// The prompt's text, if the request echoes it.
  [[nodiscard]] const std::string& echo() const { return echo_; }

  /// These return what has become certain.
  ChatReply push(Token token);
  ChatReply finish();

  /// The whole reply so far.
  [[nodiscard]] const ChatReply& whole() const { return whole_; }

 private:
  ChatReply keep(ChatReply more);

  tokenizer::TextStream stream_;
  std::optional<chat::ReplyParser> parser_;
  bool allows_many_calls_;
  std::string echo_;
  ChatReply whole_;
};

}  // namespace dtrans::openai
