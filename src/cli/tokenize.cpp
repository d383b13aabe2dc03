#include <fmt/format.h>

#include "base/support/fail.h"
#include "base/support/json.h"
#include "base/support/text_file.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

int tokenize_chat(const Arguments& arguments) {
  std::string conversation = read_text_file(arguments.messages_file);
  if (Json::parse(conversation, arguments.messages_file).is_array())
    conversation = fmt::format(R"({{"messages": {}}})", conversation);
  const TemplateOptions templating = read_templating(arguments);
  const ChatPrompt prompt = Tokenizer::load_with(arguments.model, arguments.load)
                                .apply_chat_template(conversation, templating);
  write_either(arguments, {{"text", prompt.text}, {"tokens", prompt.tokens}},
               fmt::format("{}\n", fmt::join(prompt.tokens, " ")));
  if (!arguments.json) write_figures(prompt.text + "\n");
  return kExitDone;
}

}  // namespace

int tokenize(const Arguments& arguments) {
  if (!arguments.messages_file.empty()) return tokenize_chat(arguments);
  const std::string text = read_text(arguments);
  const Tokenizer tokenizer = Tokenizer::load_with(arguments.model, arguments.load);
  const std::vector<Token> tokens = tokenizer.encode_prompt(text);
  throw_if_cancelled(terminal_monitor());
  write_either(arguments, {{"tokens", tokens}}, fmt::format("{}\n", fmt::join(tokens, " ")));
  return kExitDone;
}

}  // namespace dtrans::cli
