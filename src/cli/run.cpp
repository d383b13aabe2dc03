#include <fmt/core.h>

#include "cli/accelerator_report.h"
#include "cli/commands.h"
#include "cli/shared.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

std::string speed_of(const Generation& generation, std::size_t prompt_tokens) {
  std::string speed = fmt::format("{} prompt tokens in {:.0f} ms, {} new tokens", prompt_tokens,
                                  generation.prefill_seconds * 1e3, generation.tokens.size());
  if (generation.decode_steps > 0) {
    speed += fmt::format(" at {:.1f} a second",
                         static_cast<double>(generation.decode_steps) / generation.decode_seconds);
  }
  return speed;
}

}  // namespace

int run(const Arguments& arguments) {
  const std::string text = read_text(arguments);
  const Model model = load_model(arguments);
  const std::vector<Token> prompt = model.tokenizer().encode_prompt(text);
  Session session(model, arguments.session);

  GenerateOptions options{.max_tokens = arguments.new_tokens,
                          .sampling = choose_sampling(arguments),
                          .ignore_eos = arguments.ignore_eos,
                          .monitor = terminal_monitor()};
  // A person reads the prompt and its continuation as one; a pipe gets only what is new.
  std::string unshown_prompt = results_go_to_terminal() ? text : "";
  std::size_t streamed = 0;
  if (!arguments.json) {
    options.on_token = [&](Token /*token*/, std::string_view piece) {
      write_result(std::exchange(unshown_prompt, {}).append(piece));
      streamed += piece.size();
      return true;
    };
  }
  const Generation generation = session.generate(prompt, options);

  if (arguments.json) {
    JsonObject fields = {{"prompt_tokens", prompt}};
    fields.update(to_json(generation));
    fields.update({{"dtype", name_of(model.info().dtype)},
                   {"device", name_of(arguments.session.device)},
                   {"kernels", name_of(session.kernels())},
                   {"seed", options.sampling.seed}});
    write_json(fields);
  } else {
    write_result(generation.text.substr(streamed) + "\n");
  }
  write_notice(
      fmt::format("stopped by {}; measured {} ({})",
                  generation.stop_reason == StopReason::cancelled ? "an interrupt"
                                                                  : name_of(generation.stop_reason),
                  speed_of(generation, prompt.size()), describe_device(arguments, model, session)));
  if (generation.accelerator) write_figures(to_table(*generation.accelerator));
  return generation.stop_reason == StopReason::cancelled ? kExitFailed : kExitDone;
}

}  // namespace dtrans::cli
