#include "cli/arguments.h"

#include <algorithm>

#include "base/support/environment.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "fields/targets.h"

namespace dtrans::cli {
namespace {

void settle_split(Arguments& arguments) {
  if (arguments.split == Split::layers) {
    if (arguments.stages > 0) throw CLI::ValidationError("--stages needs --split tensor");
    return;
  }
  const std::size_t stages = std::max<std::size_t>(arguments.stages, 1);
  if (arguments.session.cards % stages != 0)
    throw CLI::ValidationError(
        fmt::format("--stages {} does not divide --cards {}", stages, arguments.session.cards));
  arguments.session.accelerator.tensor_cards = arguments.load.tensor_cards =
      arguments.session.cards / stages;
}

void require_consistent(const Arguments& arguments) {
  if (arguments.command == cli::explore && !arguments.prompt_tokens &&
      arguments.exploring.more_workloads.empty())
    throw CLI::ValidationError("--prompt-tokens is required, or else --workload");
  if (arguments.command == cli::tokenize && !arguments.prompt && !arguments.file &&
      arguments.messages_file.empty()) {
    throw CLI::ValidationError("tokenize needs -p TEXT or -f FILE, or --messages FILE");
  }
  if ((arguments.command == cli::estimate || arguments.command == cli::explore) &&
      (arguments.session.speculate != "off") != arguments.acceptance.has_value())
    throw CLI::ValidationError("in an estimate, --speculate and --acceptance need each other");
  const AcceleratorOptions& accelerator = arguments.session.accelerator;
  if (arguments.session.device != Device::rtl &&
      (!accelerator.waveform.empty() || accelerator.random_stalls)) {
    throw CLI::ValidationError("--waveform and --random-stalls need --device rtl");
  }
  if (arguments.session.device != Device::rtl && !accelerator.uses_stand_ins)
    throw CLI::ValidationError("--no-stand-ins needs --device rtl");
  if ((arguments.session.device == Device::xrt) == accelerator.xclbin.empty())
    throw CLI::ValidationError("--device xrt and --xclbin FILE need each other");
  if ((arguments.session.device == Device::udp) == accelerator.address.empty())
    throw CLI::ValidationError("--device udp and --address HOST:PORT need each other");
}

// CLI11 takes the words last first. `help COMMAND` is `COMMAND --help`.
std::vector<std::string> words_backwards(int argc, char** argv) {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  return {words.rbegin(), words.rend()};
}

void remark_on_idle_options(const CLI::App& command, const Arguments& arguments) {
  const SessionOptions& session = arguments.session;
  // `run` and `serve` estimate for the hardware, on any device.
  if (command.get_option_no_throw("--device") == nullptr || is_card(session.device) ||
      arguments.command == run || arguments.command == serve)
    return;
  if (arguments.has_hardware || !session.accelerator.without.empty()) {
    write_notice(fmt::format("--hw and --without do nothing on the {}; add --device rtl",
                             session.device == Device::cpu ? "cpu" : "GPU"));
  }
}

}  // namespace

std::optional<int> parse_arguments(int argc, char** argv, Arguments& arguments) {
  CLI::App app("Runs language models in an FPGA accelerator's arithmetic.", "dtrans");
  app.set_version_flag("--version", "dtrans " DTRANS_VERSION);
  app.require_subcommand(0, 1);
  app.option_defaults()->take_last();
  add_subcommands(app, arguments);
  if (argc > 1 && std::string_view(argv[1]) == "complete") {
    write_result(completions(grammar_of(app), first_set({"COMP_LINE"}), first_set({"COMP_POINT"})));
    return kExitDone;
  }
  try {
    app.parse(words_backwards(argc, argv));
    if (app.get_subcommands().empty()) {
      write_figures(app.help());
      return kExitUsage;
    }
    require_consistent(arguments);
    settle_split(arguments);
    arguments.load.settings = arguments.session.accelerator.settings;
    if (arguments.session.device == Device::udp &&
        app.get_subcommands().front()->count("--hw") == 0)
      arguments.session.accelerator.hardware = fields::kWholeBoard;
    remark_on_idle_options(*app.get_subcommands().front(), arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return kExitDone;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const std::string command = chosen.empty() ? "" : chosen.front()->get_name();
    const auto unknown = explain_unknown(grammar_of(app), command, app.remaining(true));
    write_figures(fmt::format("dtrans: {}\nSee `dtrans {}--help`.\n",
                              unknown.value_or(error.what()), chosen.empty() ? "" : command + " "));
    return kExitUsage;
  }
  return std::nullopt;
}

}  // namespace dtrans::cli
