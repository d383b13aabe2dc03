#include "formats/chat/reply_parser.h"

#include <array>
#include <utility>

#include "base/support/strings.h"

namespace dtrans::chat {
namespace {

// The second is Gemma 4's.
constexpr std::array<Tags, 2> kReasoningTags = {
    {{kOpenReasoning, kCloseReasoning}, {"<|channel>thought", "<channel|>"}}};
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

}  // namespace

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
    std::vector<ToolCall> calls = parse_calls(tools_, after(tags_of(tools_).open, rest), strings_);
    if (!calls.empty()) return {.tool_calls = std::move(calls)};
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
  for (const auto& [open, close] : kReasoningTags) {
    if (!text.starts_with(open)) {
      if (open.starts_with(text)) return false;
      continue;
    }
    pending_ = std::string(text.substr(open.size()));
    close_reasoning_ = close;
    skips_space_ = true;
    state_ = State::reasoning;
    return true;
  }
  state_ = State::answer;
  return true;
}

bool ReplyParser::read_reasoning(ChatReply& out) {
  out.reasoning += take_before(close_reasoning_);
  if (!without_leading_space(pending_).starts_with(close_reasoning_)) return false;
  pending_ = std::string(after(close_reasoning_, pending_));
  skips_space_ = true;
  state_ = State::answer;
  return true;
}

bool ReplyParser::read_answer() {
  const std::string_view text = without_leading_space(pending_);
  const bool is_call = tools_ == ToolFormat::llama3 &&
                       (text.starts_with('{') || text.starts_with(tags_of(tools_).open));
  if (!is_call && tools_ == ToolFormat::llama3 && tags_of(tools_).open.starts_with(text))
    return false;
  state_ = is_call ? State::bare_call : State::content;
  return true;
}

bool ReplyParser::read_content(ChatReply& out) {
  const Tags tags = tags_of(tools_);
  if (tools_ == ToolFormat::none || tools_ == ToolFormat::llama3) {
    out.content += std::exchange(pending_, {});
    return false;
  }
  out.content += take_before(tags.open);
  if (!without_leading_space(pending_).starts_with(tags.open)) return false;
  searched_ = 0;
  state_ = tags.close.empty() ? State::bare_call : State::tagged_call;
  return true;
}

// The closing tag may also be in one of the call's strings, so each is tried.
bool ReplyParser::read_tagged_call(ChatReply& out) {
  const Tags tags = tags_of(tools_);
  const std::size_t close = pending_.find(tags.close, searched_);
  if (close == std::string::npos) return false;
  searched_ = close + tags.close.size();
  const std::vector<ToolCall> calls =
      parse_calls(tools_, after(tags.open, std::string_view(pending_).substr(0, close)), strings_);
  if (!calls.empty()) {
    out.tool_calls.insert(out.tool_calls.end(), calls.begin(), calls.end());
    pending_.erase(0, searched_);
    skips_space_ = true;
    state_ = State::content;
  }
  return true;
}

// Takes the text before the marker, or before what may become it. The space between them stays.
std::string ReplyParser::take_before(std::string_view marker) {
  const std::size_t end =
      std::min(pending_.find(marker), pending_.size() - partial_match(pending_, marker));
  std::string taken(without_trailing_space(std::string_view(pending_).substr(0, end)));
  pending_.erase(0, taken.size());
  return taken;
}

}  // namespace dtrans::chat
