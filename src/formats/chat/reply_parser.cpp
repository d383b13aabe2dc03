#include "formats/chat/reply_parser.h"

#include <fmt/core.h>

#include <utility>

#include "base/support/json.h"
#include "base/support/strings.h"
#include "formats/jinja/json.h"

namespace dtrans::chat {
namespace {

constexpr std::string_view kOpenCall = "<tool_call>";
constexpr std::string_view kCloseCall = "</tool_call>";
constexpr std::string_view kPythonTag = "<|python_tag|>";
constexpr std::string_view kBlanks = " \t\r\n";

std::string_view without_leading_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

std::string_view without_trailing_space(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view after(std::string_view tag, std::string_view text) {
  text = without_leading_space(text);
  return text.starts_with(tag) ? text.substr(tag.size()) : text;
}

std::optional<ToolCall> parse_call(std::string_view text) {
  using Type = jinja::Value::Type;
  const std::optional<jinja::Value> call = jinja::from_json(text);
  if (!call || !call->is(Type::dict)) return std::nullopt;
  const jinja::Dict& keys = call->dict();
  const jinja::Value arguments =
      keys["arguments"].is_absent() ? keys["parameters"] : keys["arguments"];
  if (!keys["name"].is(Type::text) || !arguments.is(Type::dict)) return std::nullopt;
  return ToolCall{keys["name"].text().bytes(), jinja::to_json(arguments).bytes()};
}

}  // namespace

std::pair<std::string, std::string> text_around_arguments(ToolFormat format,
                                                          std::string_view name) {
  if (format == ToolFormat::llama3)
    return {fmt::format(R"({{"name": {}, "parameters": )", json_string(name)), "}"};
  return {fmt::format("{}\n{{\"name\": {}, \"arguments\": ", kOpenCall, json_string(name)),
          fmt::format("}}\n{}", kCloseCall)};
}

bool opens_reasoning(std::string_view prompt) {
  return without_trailing_space(prompt).ends_with(kOpenReasoning);
}

void append(const ChatReply& more, ChatReply& reply) {
  reply.content += more.content;
  reply.reasoning += more.reasoning;
  reply.tool_calls.insert(reply.tool_calls.end(), more.tool_calls.begin(), more.tool_calls.end());
}

ChatReply ReplyParser::push(std::string_view text) {
  pending_ += text;
  ChatReply out;
  do {
    if (skips_space_) pending_ = std::string(without_leading_space(pending_));
    skips_space_ = skips_space_ && pending_.empty();
  } while (advance(out));
  return out;
}

// A model may end its turn without closing its last call.
ChatReply ReplyParser::finish() {
  const std::string rest = std::exchange(pending_, {});
  if (state_ == State::reasoning) return {.reasoning = rest};
  if (state_ == State::tagged_call || state_ == State::bare_call) {
    if (auto call = parse_call(after(state_ == State::bare_call ? kPythonTag : kOpenCall, rest)))
      return {.tool_calls = {*std::move(call)}};
  }
  return {.content = rest};
}

bool ReplyParser::advance(ChatReply& out) {
  switch (state_) {
    case State::start: return read_start();
    case State::reasoning: return read_reasoning(out);
    case State::answer: return read_answer();
    case State::content: return read_content(out);
    case State::tagged_call: return read_tagged_call(out);
    case State::bare_call: break;
  }
  return false;
}

bool ReplyParser::read_start() {
  const std::string_view text = without_leading_space(pending_);
  if (text.starts_with(kOpenReasoning)) {
    pending_ = std::string(text.substr(kOpenReasoning.size()));
    skips_space_ = true;
    state_ = State::reasoning;
    return true;
  }
  if (kOpenReasoning.starts_with(text)) return false;
  state_ = State::answer;
  return true;
}

bool ReplyParser::read_reasoning(ChatReply& out) {
  out.reasoning += take_before(kCloseReasoning);
  if (!without_leading_space(pending_).starts_with(kCloseReasoning)) return false;
  pending_ = std::string(after(kCloseReasoning, pending_));
  skips_space_ = true;
  state_ = State::answer;
  return true;
}

bool ReplyParser::read_answer() {
  const std::string_view text = without_leading_space(pending_);
  const bool is_call =
      tools_ == ToolFormat::llama3 && (text.starts_with('{') || text.starts_with(kPythonTag));
  if (!is_call && tools_ == ToolFormat::llama3 && kPythonTag.starts_with(text)) return false;
  state_ = is_call ? State::bare_call : State::content;
  return true;
}

bool ReplyParser::read_content(ChatReply& out) {
  if (tools_ != ToolFormat::hermes) {
    out.content += std::exchange(pending_, {});
    return false;
  }
  out.content += take_before(kOpenCall);
  if (!without_leading_space(pending_).starts_with(kOpenCall)) return false;
  searched_ = 0;
  state_ = State::tagged_call;
  return true;
}

// The closing tag may also be in one of the call's strings, so each is tried.
bool ReplyParser::read_tagged_call(ChatReply& out) {
  const std::size_t close = pending_.find(kCloseCall, searched_);
  if (close == std::string::npos) return false;
  searched_ = close + kCloseCall.size();
  if (auto call = parse_call(after(kOpenCall, std::string_view(pending_).substr(0, close)))) {
    out.tool_calls.push_back(*std::move(call));
    pending_.erase(0, searched_);
    skips_space_ = true;
    state_ = State::content;
  }
  return true;
}

// Leaves the marker, or what may become it, with the space before it.
std::string ReplyParser::take_before(std::string_view marker) {
  const std::size_t end =
      std::min(pending_.find(marker), pending_.size() - partial_match(pending_, marker));
  std::string taken(without_trailing_space(std::string_view(pending_).substr(0, end)));
  pending_.erase(0, taken.size());
  return taken;
}

}  // namespace dtrans::chat
