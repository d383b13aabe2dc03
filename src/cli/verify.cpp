#include <fmt/core.h>

#include <bit>

#include "cli/accelerator_report.h"
#include "cli/commands.h"
#include "cli/shared.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

constexpr std::string_view kDefaultPrompt = "Once upon a time";

std::string describe(float value) {
  return fmt::format("{} (0x{:08x})", value, std::bit_cast<std::uint32_t>(value));
}

}  // namespace

int verify(const Arguments& arguments) {
  const bool has_text = arguments.prompt || arguments.file;
  const std::string text = has_text ? read_text(arguments) : std::string(kDefaultPrompt);
  const Model model = load_model(arguments);
  const std::vector<Token> prompt = model.tokenizer().encode_prompt(text);
  const Verification result =
      dtrans::verify(model, prompt, arguments.new_tokens, arguments.session);
  const std::string_view device = name_of(arguments.session.device);

  JsonObject fields = {
      {"identical", !result.difference}, {"device", device}, {"steps", result.steps}};
  std::string verdict = fmt::format("identical: every logit of {} step{} on {}\n", result.steps,
                                    result.steps == 1 ? "" : "s", device);
  if (const auto& first = result.difference) {
    fields.update({{"operation", first->operation},
                   {"layer", first->layer ? JsonObject(*first->layer) : JsonObject()},
                   {"position", first->position},
                   {"index", first->index},
                   {"expected", first->expected},
                   {"found", first->found}});
    verdict = fmt::format("different: first in {}, position {}, index {}: {} gives {}, not {}\n",
                          first->operation, first->position, first->index, device,
                          describe(first->found), describe(first->expected));
  }
  if (result.accelerator) fields["accelerator"] = to_json(*result.accelerator);
  if (arguments.json) {
    write_json(fields);
  } else {
    write_result(verdict);
  }
  if (result.accelerator) write_figures(to_table(*result.accelerator));
  return result.difference ? kExitFailed : kExitDone;
}

}  // namespace dtrans::cli
