#include "formats/chat/tool_calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/support/json.h"
#include "formats/chat/literal_reader.h"
#include "formats/jinja/json.h"

namespace dtrans::chat {
namespace {

using Calls = std::vector<ToolCall>;
using Type = jinja::Value::Type;

// Returns false if the name or the arguments are not valid.
bool add_call(std::optional<std::string_view> name, const std::optional<jinja::Value>& arguments,
              Calls& calls) {
  if (!name || name->empty() || !arguments || !arguments->is(Type::dict)) return false;
  calls.push_back({std::string(*name), jinja::to_json(*arguments).bytes()});
  return true;
}

bool read_json_call(const std::optional<jinja::Value>& call, Calls& calls) {
  if (!call || !call->is(Type::dict) || !call->dict()["name"].is(Type::text)) return false;
  const jinja::Dict& keys = call->dict();
  return add_call(keys["name"].text().bytes(),
                  keys[keys["arguments"].is_absent() ? "parameters" : "arguments"], calls);
}

bool read_json_calls(const std::optional<jinja::Value>& list, Calls& calls) {
  return list && list->is(Type::list) && std::ranges::all_of(list->list(), [&](const auto& it) {
           return read_json_call(it, calls);
         });
}

// A line break on either side only lays the value out.
jinja::Value xml_value(std::string_view text, bool is_string) {
  if (text.starts_with('\n')) text.remove_prefix(1);
  if (text.ends_with('\n')) text.remove_suffix(1);
  LiteralReader reader(text);
  const std::optional<jinja::Value> value = is_string ? std::nullopt : reader.value();
  return value && !value->is(Type::text) && reader.is_at_end() ? *value : jinja::Text(text);
}

bool read_xml_call(LiteralReader& reader, const StringArguments& strings, Calls& calls) {
  const std::string name(reader.until(">").value_or(""));
  jinja::Dict arguments;
  while (reader.take("<parameter=")) {
    const std::string key(reader.until(">").value_or(""));
    const std::optional<std::string_view> text = reader.until("</parameter>");
    if (!text) return false;
    arguments.set(jinja::Text(key), xml_value(*text, strings.contains({name, key})));
  }
  return reader.take("</function>") && add_call(name, arguments, calls);
}

bool read_gemma_call(LiteralReader& reader, Calls& calls) {
  const auto name = reader.take("call:") ? reader.until("{") : std::nullopt;
  return add_call(name, reader.members(":", "}"), calls);
}

bool read_python_calls(LiteralReader& reader, Calls& calls) {
  if (!reader.take("[")) return false;
  do {
    const auto name = reader.is_at_end() ? std::nullopt : reader.until("(");
    const bool is_unpacked = reader.take("**");
    if (!add_call(name, is_unpacked ? reader.value() : reader.members("=", ")"), calls) ||
        (is_unpacked && !reader.take(")")))
      return false;
  } while (reader.take(","));
  return reader.take("]");
}

bool read_calls(ToolFormat format, std::string_view text, const StringArguments& strings,
                Calls& calls) {
  LiteralReader reader(text);
  if (format == ToolFormat::gemma4) return read_gemma_call(reader, calls) && reader.is_at_end();
  if (format == ToolFormat::lfm2) return read_python_calls(reader, calls) && reader.is_at_end();
  if (format == ToolFormat::granite3) return read_json_calls(jinja::from_json(text), calls);
  if (format == ToolFormat::qwen_xml && reader.take("<function="))
    return read_xml_call(reader, strings, calls) && reader.is_at_end();
  return read_json_call(jinja::from_json(text), calls);
}

}  // namespace

Tags tags_of(ToolFormat format) {
  switch (format) {
    case ToolFormat::none: break;
    case ToolFormat::hermes:
    case ToolFormat::qwen_xml: return {"<tool_call>", "</tool_call>"};
    case ToolFormat::llama3: return {"<|python_tag|>", {}};
    case ToolFormat::gemma4: return {"<|tool_call>", "<tool_call|>"};
    case ToolFormat::lfm2: return {"<|tool_call_start|>", "<|tool_call_end|>"};
    case ToolFormat::granite3: return {"<|tool_call|>", {}};
  }
  return {};
}

// A schema can constrain only JSON, so a forced call uses the form of each format that has JSON in
// it.
std::pair<std::string, std::string> text_around_arguments(ToolFormat format,
                                                          std::string_view name) {
  const auto [open, close] = tags_of(format);
  const std::string start = fmt::format(R"({{"name": {}, )", json_string(name));
  switch (format) {
    case ToolFormat::llama3: return {start + R"("parameters": )", "}"};
    case ToolFormat::gemma4: return {fmt::format("{}call:{}", open, name), std::string(close)};
    case ToolFormat::lfm2: return {fmt::format("{}[{}(**", open, name), fmt::format(")]{}", close)};
    case ToolFormat::granite3: return {fmt::format(R"({}[{}"arguments": )", open, start), "}]"};
    default:
      return {fmt::format("{}\n{}\"arguments\": ", open, start), fmt::format("}}\n{}", close)};
  }
}

std::vector<ToolCall> parse_calls(ToolFormat format, std::string_view text,
                                  const StringArguments& strings) {
  Calls calls;
  return read_calls(format, text, strings, calls) ? calls : Calls();
}

}  // namespace dtrans::chat
