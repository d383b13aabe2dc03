#include "serving/openai/tools.h"

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "formats/jinja/json.h"

namespace dtrans::openai {
namespace {

// "auto", "none", "required", or "function" if it names one.
std::string kind_of_choice(const Json& fields) {
  const Json choice = fields["tool_choice"];
  if (choice.is_object()) {
    if (choice["type"].string() != "function") choice["type"].unsupported("function");
    return "function";
  }
  std::string kind = choice.string_or("auto");
  if (kind != "auto" && kind != "none" && kind != "required")
    choice.unsupported("auto, none, required, or an object that names a function");
  return kind;
}

void check_tool(const Json& tool) {
  constexpr std::size_t kLongestName = 128;
  if (tool["type"].string() != "function") tool["type"].unsupported("function");
  const Json name = tool["function"]["name"];
  if (name.string().empty() || name.string().size() > kLongestName ||
      !is_made_of_letters_and(name.string(), "_-.:"))
    name.reject(
        fmt::format("must be from 1 to {} letters, digits and marks of _-.:", kLongestName));
  if (const Json schema = tool["function"]["parameters"]; !schema.is_null() && !schema.is_object())
    schema.reject("must be an object");
}

// Arguments are always an object, though a tool's schema may not say so.
std::string schema_of_arguments(const jinja::Value& parameters) {
  jinja::Dict schema = parameters.is_absent() ? jinja::Dict() : parameters.dict();
  if (schema["$ref"].is_absent() && schema["anyOf"].is_absent() && schema["oneOf"].is_absent())
    schema.set("type", jinja::Text("object"));
  if (schema.entries().size() == 1 && !schema["type"].is_absent()) return R"({"const": {}})";
  return to_json(schema).bytes();
}

}  // namespace

chat::ToolFormat choose_tool_format(const Json& fields, chat::ToolFormat templates) {
  constexpr std::size_t kMostTools = 128;
  const std::vector<Json> tools = fields["tools"].elements();
  if (tools.size() > kMostTools)
    fields["tools"].reject(fmt::format("has more than the limit of {}", kMostTools));
  for (const Json& tool : tools) check_tool(tool);

  const std::string kind = kind_of_choice(fields);
  const bool is_forced = kind == "required" || kind == "function";
  if (is_forced && tools.empty()) fields["tool_choice"].reject("needs tools");
  if (kind == "none" || tools.empty()) return chat::ToolFormat::none;
  if (templates != chat::ToolFormat::none) return templates;
  if (is_forced) return chat::ToolFormat::hermes;
  fail(ErrorKind::unsupported,
       "the chat template does not describe tools in a format that dtrans reads, so the "
       "model cannot choose to call one. Force a call with tool_choice, or use another template.");
}

chat::StringArguments string_arguments(const Json& fields) {
  chat::StringArguments strings;
  for (const Json& tool : fields["tools"].elements()) {
    const Json properties = tool["function"]["parameters"]["properties"];
    if (!properties.is_object()) continue;
    for (const auto& [key, schema] : properties.members()) {
      if (schema.is_object() && schema["type"].text() == R"("string")")
        strings.emplace(tool["function"]["name"].string(), key);
    }
  }
  return strings;
}

void constrain_calls(const Json& fields, const jinja::Dict& in_order, const Request& request,
                     Decoding& decoding, engine::Job& job) {
  if (request.tools == chat::ToolFormat::none) return;
  const std::string kind = kind_of_choice(fields);
  if (kind == "auto" && decoding.json_schema.empty()) return;
  if (kind != "auto") decoding.json_schema.clear();

  const std::string wanted =
      kind == "function" ? fields["tool_choice"]["function"]["name"].string() : "";
  const jinja::Value tools = in_order["tools"];
  for (const jinja::Value& tool : tools.list()) {
    const jinja::Value function = tool.dict()["function"];
    const std::string name = function.dict()["name"].text().bytes();
    if (kind == "function" && name != wanted) continue;
    auto [before, after] = chat::text_around_arguments(request.tools, name);
    job.grammar.alternatives.push_back(
        {std::move(before), schema_of_arguments(function.dict()["parameters"]), std::move(after)});
  }
  if (job.grammar.alternatives.empty())
    fields["tool_choice"]["function"]["name"].reject("is not among the tools");
}

}  // namespace dtrans::openai
