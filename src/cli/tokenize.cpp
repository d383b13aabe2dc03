#include <fmt/format.h>

#include "base/support/fail.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {

int tokenize(const Arguments& arguments) {
  const std::string text = read_text(arguments);
  const Tokenizer tokenizer = Tokenizer::load_with(arguments.model, arguments.load);
  const std::vector<Token> tokens = tokenizer.encode_prompt(text);
  throw_if_cancelled(terminal_monitor());
  write_either(arguments, {{"tokens", tokens}}, fmt::format("{}\n", fmt::join(tokens, " ")));
  return kExitDone;
}

}  // namespace dtrans::cli
