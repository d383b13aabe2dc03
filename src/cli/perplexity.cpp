#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {

int perplexity(const Arguments& arguments) {
  const std::string text = read_text(arguments);
  const Model model = load_model(arguments);
  std::vector<Token> tokens = model.tokenizer().encode(text);
  if (arguments.max_tokens > 0 && tokens.size() > arguments.max_tokens)
    tokens.resize(arguments.max_tokens);

  Session session(model, arguments.session);
  const Perplexity result = session.perplexity(tokens, {arguments.window, terminal_monitor()});
  if (arguments.json) {
    write_json({
        {"perplexity", result.perplexity},
        {"scored_tokens", result.scored_tokens},
        {"window", result.window},
        {"dtype", name_of(model.info().dtype)},
        {"device", name_of(arguments.session.device)},
    });
  } else {
    write_result(fmt::format("perplexity {:.4f} over {} tokens, in windows of {} ({})\n",
                             result.perplexity, result.scored_tokens, result.window,
                             name_of(model.info().dtype)));
  }
  return kExitDone;
}

}  // namespace dtrans::cli
