#include "formats/chat/format.h"

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "formats/chat/named_templates.h"
#include "formats/jinja/json.h"

namespace dtrans::chat {
namespace {

constexpr std::string_view kAnswer = "ANSWER";
constexpr std::string_view kPlainExample = R"({"messages": [
    {"role": "user", "content": "FIRST"},
    {"role": "assistant", "content": "ANSWER"},
    {"role": "user", "content": "SECOND"}]})";
constexpr std::string_view kToolExample = R"({
  "messages": [{"role": "user", "content": "FIRST"}],
  "tools": [{"type": "function", "function": {"name": "TOOL", "description": "TOOL",
    "parameters": {"type": "object", "required": ["KEY"],
                   "properties": {"KEY": {"type": "string", "description": "KEY"}}}}}]})";

bool mentions(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}

std::string after_answer(const std::string& example) {
  const std::size_t start = example.rfind(kAnswer);
  return start == std::string::npos ? "" : example.substr(start + kAnswer.size());
}

jinja::Variables variables_for(const ModelTemplate& own, const TemplateOptions& options) {
  jinja::Variables variables;
  for (const auto& [name, text] :
       {std::pair("bos_token", own.bos_token), {"eos_token", own.eos_token}}) {
    if (!text.empty() && is_utf8(text)) variables[name] = jinja::Text(text);
  }
  for (const auto& [name, json] : options.arguments) {
    const std::optional<jinja::Value> value = jinja::from_json(json);
    if (!value) {
      fail(ErrorKind::invalid_argument,
           "the template's argument {} must be JSON, with a string in double quotes, not {}",
           quote(name), quote(json));
    }
    variables[name] = *value;
  }
  return variables;
}

jinja::Value raise_exception(const jinja::Arguments& given) {
  const std::string message = jinja::to_text(given.get(0, "message")).bytes();
  fail(ErrorKind::bad_input, "{}", printable(message.substr(0, 400)));
}

}  // namespace

Format::Format(const tokenizer::Pipeline& pipeline, const ModelTemplate& own,
               const TemplateOptions& options)
    : variables_(variables_for(own, options)),
      date_(options.date.empty() ? std::nullopt : std::optional(parse_date(options.date))),
      source_(choose(pipeline, own, options)),
      template_(source_),
      encoder_(pipeline, try_out(template_, kPlainExample)),
      kind_(kind_of(template_)),
      stop_tokens_(find_stop_tokens(pipeline)),
      tool_format_(find_tool_format()),
      knows_reasoning_(mentions(source_, kOpenReasoning) || mentions(source_, kCloseReasoning)) {}

jinja::Text Format::render(const Conversation& conversation) const {
  return run(template_, conversation);
}

std::string Format::choose(const tokenizer::Pipeline& pipeline, const ModelTemplate& own,
                           const TemplateOptions& options) const {
  if (!options.jinja.empty()) return options.jinja;
  for (const NamedTemplate& named : named_templates()) {
    if (named.kind != options.named) continue;
    for (const std::string_view marker : named.markers) {
      if (pipeline.find_added(marker)) continue;
      fail(ErrorKind::unsupported,
           "the {} chat template needs the token {}, which the tokenizer lacks",
           name_of(named.kind), marker);
    }
    // Prefer the model's own template if it is of that kind: it has details such as a default
    // system prompt. But it may be broken, which is one reason to ask for another.
    try {
      if (kind_of(jinja::Template(own.jinja)) == named.kind) return own.jinja;
    } catch (const Error&) {
      return std::string(named.jinja);
    }
    return std::string(named.jinja);
  }
  if (!own.jinja.empty()) return own.jinja;
  fail(ErrorKind::unsupported,
       "the model has no chat template, so it may not be trained to chat. Give it one with "
       "--template (chatml, llama3, zephyr or a .jinja file), or continue a text instead");
}

// Renders with the variables and functions that transformers gives a template.
jinja::Text Format::run(const jinja::Template& source, const Conversation& conversation) const {
  jinja::Variables variables = conversation.arguments;
  variables.insert(variables_.begin(), variables_.end());
  variables.try_emplace("documents", nullptr);
  variables["messages"] = conversation.messages;
  variables["tools"] = conversation.tools;
  variables["add_generation_prompt"] = conversation.adds_generation_prompt;
  variables["raise_exception"] = jinja::Value::function(raise_exception);
  variables["strftime_now"] = jinja::Value::function([this](const jinja::Arguments& given) {
    const jinja::Value format = given.get(0, "format");
    return jinja::Text(format_date(date_ ? *date_ : today(), format.text().bytes()),
                       format.text().origin());
  });
  return source.render(std::move(variables));
}

// Renders an example. Returns nothing if the template refuses it.
std::string Format::try_out(const jinja::Template& source, std::string_view request) const {
  try {
    return run(source, read_conversation(jinja::from_json(request).value_or(nullptr).dict()))
        .bytes();
  } catch (const Error&) {
    return {};
  }
}

ChatTemplate Format::kind_of(const jinja::Template& source) const {
  const std::string turn = after_answer(try_out(source, kPlainExample));
  for (const NamedTemplate& named : named_templates()) {
    if (turn == after_answer(try_out(jinja::Template(named.jinja), kPlainExample)))
      return named.kind;
  }
  return ChatTemplate::jinja;
}

std::vector<Token> Format::find_stop_tokens(const tokenizer::Pipeline& pipeline) const {
  std::vector<Token> tokens;
  for (const char* spelling :
       {"<|im_end|>", "<|im_start|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>",
        "<|end_of_text|>", "<|start_header_id|>", "</s>", "<|user|>", "<|tool_response>"}) {
    if (const auto token = pipeline.find_added(spelling)) tokens.push_back(*token);
  }
  // The marker that the template puts after an answer.
  const std::string turn = after_answer(try_out(template_, kPlainExample));
  for (const Token token :
       encoder_.encode(jinja::Text(turn.substr(0, turn.find("SECOND"))), false)) {
    if (!encoder_.is_marker(token)) continue;
    tokens.push_back(token);
    break;
  }
  return tokens;
}

// A template that takes tools tells the model how to call them.
ToolFormat Format::find_tool_format() const {
  const std::string example = try_out(template_, kToolExample);
  if (!mentions(example, "TOOL")) return ToolFormat::none;
  if (mentions(example, "<tool_call>") && mentions(example, R"("arguments": )"))
    return ToolFormat::hermes;
  for (const auto& [words, format] :
       {std::pair(R"({"name": function name, "parameters": )", ToolFormat::llama3),
        {"<tool_call>\n<function=", ToolFormat::qwen_xml},
        {"<|tool>declaration:", ToolFormat::gemma4},
        {"List of tools: ", ToolFormat::lfm2},
        {"<|tool_call|> followed by a JSON list", ToolFormat::granite3}}) {
    if (mentions(example, words)) return format;
  }
  return ToolFormat::none;
}

}  // namespace dtrans::chat
