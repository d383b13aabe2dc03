#include "serving/openai/choice.h"

namespace dtrans::openai {
namespace {

std::span<const Token> prompt_of(const engine::Job& job) {
  return std::span(job.tokens).first(job.prompt_tokens);
}

}  // namespace

Choice::Choice(const loader::ModelTokenizer& tokenizer, const Request& request, std::size_t index)
    : stream_(tokenizer.continuation(prompt_of(request.jobs[index]), request.jobs[index].stop)),
      allows_many_calls_(request.allows_many_calls) {
  if (request.route == Route::chat)
    parser_.emplace(request.tools, request.starts_in_reasoning, request.string_arguments);
  if (!request.echoes) return;
  const std::optional<std::string>& text = request.texts[index / request.choices_per_prompt];
  echo_ = text ? *text : tokenizer.decode(prompt_of(request.jobs[index]));
}

ChatReply Choice::push(Token token) {
  std::string text = stream_.push(token);
  return keep(parser_ ? parser_->push(text) : ChatReply{std::move(text)});
}

ChatReply Choice::finish() {
  if (!parser_) return keep({stream_.finish()});
  ChatReply rest = parser_->push(stream_.finish());
  chat::append(parser_->finish(), rest);
  return keep(std::move(rest));
}

ChatReply Choice::keep(ChatReply more) {
  if (!allows_many_calls_)
    more.tool_calls.resize(std::min(more.tool_calls.size(), 1 - whole_.tool_calls.size()));
  chat::append(more, whole_);
  return more;
}

}  // namespace dtrans::openai
