// The commands `bitstream`, `simulate` and `image`.
#include <fmt/format.h>

#include "base/support/file.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {

int bitstream(const Arguments& arguments) {
  const Bitstream it =
      build_bitstream({arguments.session.accelerator.hardware, arguments.placement_seed,
                       terminal_monitor(), arguments.session.accelerator.settings},
                      arguments.output);
  JsonObject fields = {{"file", it.file.native()},
                       {"hw", it.hardware},
                       {"part", it.part},
                       {"seed", arguments.placement_seed}};
  std::string text =
      fmt::format("{} on {}, placed and routed with seed {}\n\n{:20}{:>10}{:>10}\n", it.hardware,
                  it.part, arguments.placement_seed, "clock, in MHz", "needs", "reaches");
  for (const auto& [name, target, reached] : it.clocks) {
    fields["clocks"].push_back({{"name", name}, {"target_mhz", target}, {"fmax_mhz", reached}});
    text += fmt::format("{:20}{:>10.1f}{:>10.1f}\n", name, target, reached);
  }
  fields.update(to_json(it.used));
  fields["available"] = to_json(it.available);
  text +=
      fmt::format("\nIt takes {} LUTs of {}, {} DSPs of {} and {} block RAMs of {}.\n", it.used.lut,
                  it.available.lut, it.used.dsp, it.available.dsp, it.used.bram, it.available.bram);
  write_either(arguments, fields, text);
  write_notice(
      fmt::format("wrote {}; this design has never run on a board, and {} says how to try it",
                  quote_path(it.file), quote_path(arguments.output / "README.md")));
  return kExitDone;
}

int simulate(const Arguments& arguments) {
  BoardSimulationOptions options = arguments.simulation;
  options.hardware = arguments.session.accelerator.hardware;
  options.settings = arguments.session.accelerator.settings;
  options.monitor = terminal_monitor();
  options.on_listening = [&](const std::string& url) {
    write_figures(fmt::format("listening on {}\n", url));
    if (arguments.json) write_json({{"url", url}});
  };
  simulate_board(options);
  return kExitDone;
}

int image(const Arguments& arguments) {
  const std::string text = read_text(arguments);
  Arguments for_card = arguments;
  for_card.load.must_fit = arguments.session.accelerator.hardware;
  const Model model = load_model(for_card);
  const std::vector<Token> prompt = model.encode_prompt(text);
  const CardImage it =
      write_image(model, prompt, arguments.new_tokens, arguments.session, arguments.output);
  if (arguments.json) {
    write_json({{"folder", arguments.output.native()},
                {"files", std::vector<std::string>(it.files.begin(), it.files.end())},
                {"lane_bytes", it.lane_bytes},
                {"prompt_tokens", prompt},
                {"tokens", it.tokens}});
  }
  write_notice(fmt::format("wrote {} files to {}; the core must give the tokens {}",
                           it.files.size(), quote_path(arguments.output),
                           fmt::join(it.tokens, " ")));
  return kExitDone;
}

}  // namespace dtrans::cli
