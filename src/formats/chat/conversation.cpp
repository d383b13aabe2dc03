#include "formats/chat/conversation.h"

#include <algorithm>
#include <array>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "formats/jinja/json.h"

namespace dtrans::chat {
namespace {

using jinja::Dict;
using jinja::List;
using jinja::Text;
using jinja::Value;

Value required(const Value& value, Value::Type type, const std::string& path) {
  if (value.is(type)) return value;
  const char* const wanted =
      type == Value::Type::text ? "a string" : (type == Value::Type::list ? "a list" : "an object");
  fail(ErrorKind::bad_input, "'{}' must be {}", path, wanted);
}

// Templates build their markers from the role, as in '<|' + role + '|>', so it has to be trusted,
// and only these can be.
Text read_role(const Value& role, const std::string& path) {
  constexpr std::array<std::string_view, 10> kRoles = {
      "system",   "developer", "user",        "assistant", "tool",
      "function", "ipython",   "observation", "model",     "document"};
  const std::string name = required(role, Value::Type::text, path).text().bytes();
  if (std::ranges::count(kRoles, name) == 0) {
    fail(ErrorKind::bad_input, "'{}' must be system, developer, user, assistant or tool, not {}",
         path, quote(name));
  }
  return Text(name);
}

Text read_content(const Value& content, const std::string& path) {
  if (!content.is(Value::Type::list)) return required(content, Value::Type::text, path).text();
  Text text;
  for (std::size_t index = 0; const Value& each : content.list()) {
    const std::string place = fmt::format("{}.{}", path, index++);
    const Value part = required(each, Value::Type::dict, place);
    if (const std::string type = to_text(part.dict()["type"]).bytes(); type != "text") {
      fail(ErrorKind::unsupported, "'{}' is of type {}, but dtrans takes only text", place,
           quote(type));
    }
    text.append(required(part.dict()["text"], Value::Type::text, place + ".text").text());
  }
  return text;
}

Value read_tool_call(const Value& given, const std::string& path) {
  Dict call = required(given, Value::Type::dict, path).dict();
  if (call["function"].is_absent()) return call;
  Dict function = required(call["function"], Value::Type::dict, path + ".function").dict();
  if (const Value text = function["arguments"]; text.is(Value::Type::text)) {
    const std::optional<Value> parsed =
        text.is_true() ? jinja::from_json(text.text().bytes()) : Value(Dict());
    if (!parsed) fail(ErrorKind::bad_input, "'{}.function.arguments' is not JSON", path);
    function.set("arguments", *parsed);
  }
  call.set("function", std::move(function));
  return call;
}

// Clients send back a reply with its unused keys set to null, and templates ask `key in message`.
Value read_message(const Value& given, const std::string& path) {
  Dict message;
  const Value all = required(given, Value::Type::dict, path);
  for (const auto& [key, value] : all.dict().entries()) {
    const bool is_empty_list = value.is(Value::Type::list) && !value.is_true();
    if (!value.is_absent() && !is_empty_list) message.set(key, value);
  }
  const Text role = read_role(message["role"], path + ".role");
  message.set("role", role);
  const bool may_be_silent = role.bytes() == "assistant" && message["content"].is_absent();
  message.set("content",
              may_be_silent ? Text() : read_content(message["content"], path + ".content"));
  // As in transformers: templates know a turn's reasoning by several names.
  for (const char* name : {"reasoning_content", "thinking", "reasoning"}) {
    const Value reasoning = message[name];
    if (reasoning.is_absent()) continue;
    if (message["thinking"].is_absent()) message.set("thinking", reasoning);
    message.set("reasoning_content", reasoning);
    break;
  }
  if (const Value calls = message["tool_calls"]; !calls.is_absent()) {
    List read;
    required(calls, Value::Type::list, path + ".tool_calls");
    for (const Value& call : calls.list())
      read.push_back(read_tool_call(call, fmt::format("{}.tool_calls.{}", path, read.size())));
    message.set("tool_calls", std::move(read));
  }
  return message;
}

}  // namespace

Conversation read_conversation(const Dict& request) {
  Conversation it;
  const Value messages = required(request["messages"], Value::Type::list, "messages");
  if (!messages.is_true()) fail(ErrorKind::bad_input, "'messages' must not be empty");
  for (const Value& message : messages.list())
    it.messages.push_back(read_message(message, fmt::format("messages.{}", it.messages.size())));

  if (request["tools"].is_true()) it.tools = required(request["tools"], Value::Type::list, "tools");
  if (const Value more = request["chat_template_kwargs"]; !more.is_absent()) {
    required(more, Value::Type::dict, "chat_template_kwargs");
    for (const auto& [name, value] : more.dict().entries())
      it.arguments[name.text().bytes()] = value;
  }
  const Value adds = request["add_generation_prompt"];
  it.adds_generation_prompt = adds.is_absent() || adds.is_true();
  return it;
}

Value make_message(std::string_view role, std::string_view content) {
  Dict message;
  message.set("role", Text(role));
  message.set("content", Text(content, jinja::Origin::user));
  return message;
}

}  // namespace dtrans::chat
