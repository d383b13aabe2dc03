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
  std::optional<Session> against;
  if (arguments.against != DType::automatic) {
    LoadOptions options = arguments.load;
    options.dtype = arguments.against;
    options.bits = 0;
    options.with_tokenizer = false;
    against.emplace(Model::load(arguments.model, options),
                    SessionOptions{arguments.session.kernels, arguments.session.threads});
  }
  const Perplexity result =
      session.perplexity(tokens, {arguments.window, terminal_monitor(),
                                  against ? &*against : nullptr, arguments.starts_with_bos});

  JsonObject fields = {
      {"perplexity", result.perplexity},
      {"scored_tokens", result.scored_tokens},
      {"window", result.window},
      {"dtype", name_of(model.info().dtype)},
      {"device", name_of(arguments.session.device)},
      {"weight_bytes", model.info().weight_bytes},
  };
  std::string lines =
      fmt::format("perplexity {:.4f} over {} tokens, in windows of {} ({})\n", result.perplexity,
                  result.scored_tokens, result.window, name_of(model.info().dtype));
  if (result.kl && result.top1_agreement) {
    fields.update({{"kl", *result.kl}, {"top1_agreement", *result.top1_agreement}});
    lines += fmt::format("KL divergence {:.5f} from {}, and the same likeliest token at {:.2f}%\n",
                         *result.kl, name_of(arguments.against), 100 * *result.top1_agreement);
  }
  write_either(arguments, fields, lines);
  return kExitDone;
}

}  // namespace dtrans::cli
