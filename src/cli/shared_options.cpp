#include "cli/shared_options.h"

#include <algorithm>

#include "base/support/thread_pool.h"

namespace dtrans::cli {
namespace {

CycleWindow parse_window(std::string_view text) {
  const std::size_t colon = std::min(text.find(':'), text.size());
  const auto first = parse_number<std::uint64_t>(text.substr(0, colon));
  const auto end = parse_number<std::uint64_t>(text.substr(std::min(colon + 1, text.size())));
  if (first && end && *first < *end) return {*first, *end};
  throw CLI::ValidationError(fmt::format(
      "--waveform-cycles must be two whole numbers, the smaller first, such as 100:600, not {}",
      quote(text)));
}

template <class Number>
void add_sampling_number(CLI::App& command, Arguments& arguments, Number Sampling::*field,
                         const std::string& flag, const std::string& help,
                         std::type_identity_t<Number> least, std::type_identity_t<Number> most) {
  add_number(command, flag, help, least, most, [&arguments, field](Number value) {
    arguments.sampling.*field = value;
    arguments.sampling_changes.emplace_back([=](Sampling& it) { it.*field = value; });
  });
}

void add_card_options(CLI::App& command, Arguments& arguments) {
  AcceleratorOptions& accelerator = arguments.session.accelerator;
  add_schedule_options(command, arguments);
  add_path(command, "--waveform", accelerator.waveform,
           "On rtl, write every signal to an FST file");
  command
      .add_option_function<std::string>(
          "--waveform-cycles",
          [&](const std::string& text) { accelerator.waveform_cycles = parse_window(text); },
          "Keep only these cycles, counted as in --trace (default: all)")
      ->type_name("FROM:TO")
      ->needs("--waveform");
  command.add_flag_callback(
      "--no-stand-ins", [&] { accelerator.uses_stand_ins = false; },
      "On rtl, simulate every module as it is synthesised, which is slower");
  add_number<std::uint64_t>(
      command, "--random-stalls", "On rtl, hold up every AXI handshake at random, with this seed",
      0, kSeedLimit - 1, [&](std::uint64_t seed) { accelerator.random_stalls = seed; });
  add_link_options(command, arguments);
}

}  // namespace

std::pair<std::string, std::string> split_setting(std::string_view flag, std::string_view form,
                                                  const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos)
    throw CLI::ValidationError(fmt::format("{} must be {}, not {}", flag, form, quote(text)));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

void add_link_options(CLI::App& command, Arguments& arguments) {
  AcceleratorOptions& accelerator = arguments.session.accelerator;
  add_path(command, "--address", accelerator.address,
           "On udp, the board (default port 7464); for several cards, a list with commas")
      ->type_name("HOST:PORT");
  add_path(command, "--xclbin", accelerator.xclbin,
           "On xrt, the bitstream built from `dtrans export`");
  add_number(command, "--deadline",
             "The seconds that a board or a rank may go without progress (default 10)", 0.001, 1e6,
             [&](double seconds) { accelerator.deadline_seconds = seconds; });
}

void add_format_options(CLI::App& command, Arguments& arguments) {
  add_choice(command, "--dtype", arguments.load.dtype,
             {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32, DType::stored},
             "Number format (default int8, or a .dtrans file's own)");
  add_number(command, "--bits",
             "With int4, the most mean bits a weight, spent where they help most", 4.0, 8.0,
             [&arguments](double bits) { arguments.load.bits = bits; });
  add_path(command, "--calibration", arguments.calibration_file,
           "With --bits, text like that which the model will meet (default: the model writes it)")
      ->needs("--bits");
  add_count(command, "--context", arguments.load.context, 1,
            "Positions kept for a sequence (default: the model's, at most 8192)");
}

void add_hardware_option(CLI::App& command, Arguments& arguments, const std::string& board) {
  const auto store = [&arguments](const std::string& name) {
    arguments.session.accelerator.hardware = name;
    arguments.has_hardware = true;
  };
  offer(*command.add_option_function<std::string>(
            "--hw", store, fmt::format("A board (default {}), or else a hardware file", board)),
        board_names());
  add_repeated(command, "--set", "KEY=VALUE",
               "Change a key of the hardware file, such as core.token_rows=8; repeatable",
               [&arguments](const std::string& text) {
                 const auto [key, value] = split_setting("--set", "KEY=VALUE", text);
                 arguments.session.accelerator.settings[key] = value;
                 arguments.has_hardware = true;
               });
}

void add_schedule_options(CLI::App& command, Arguments& arguments) {
  const bool has_devices = command.get_option_no_throw("--device") != nullptr;
  add_hardware_option(command, arguments, has_devices ? "u280, or ecpix5 on udp" : "u280");
  add_choices<Mechanism>(
      command, "--without",
      {Mechanism::fusion, Mechanism::alternating, Mechanism::overlap, Mechanism::transform},
      "Switch a mechanism off; repeatable",
      [&arguments](Mechanism mechanism) {
        arguments.session.accelerator.without.insert(mechanism);
      })
      ->trigger_on_parse();
}

void add_threads_option(CLI::App& command, Arguments& arguments) {
  add_number<std::size_t>(command, "--threads",
                          "CPU threads (default: the cores this process may use)", 1, kMostThreads,
                          [&arguments](std::size_t threads) {
                            arguments.load.threads = arguments.session.threads = threads;
                          });
}

void add_cards_option(CLI::App& command, Arguments& arguments) {
  add_number<std::size_t>(
      command, "--cards", "Cards that share the model (default 1)", 1, 1024,
      [&](std::size_t cards) { arguments.load.cards = arguments.session.cards = cards; });
  add_choice(command, "--split", arguments.split, {Split::layers, Split::tensor},
             "Pipeline parallelism (layers, the default) or tensor parallelism");
  add_count(command, "--stages", arguments.stages, 1,
            "With --split tensor, the pipeline's stages, each a ring of cards (default 1)");
}

void add_device_options(CLI::App& command, Arguments& arguments,
                        const std::vector<Device>& devices) {
  add_format_options(command, arguments);
  const bool offers_cards = std::ranges::count(devices, Device::rtl) > 0;
  add_choice(command, "--device", arguments.session.device, devices,
             fmt::format("Where the model runs (default {}; {}cuda has not yet run on a GPU)",
                         name_of(devices.front()),
                         offers_cards ? "xrt, udp and uio have not yet run on a board, and " : ""));
  add_count(command, "--device-index", arguments.session.device_index, 0,
            "Which board or GPU (default 0)");
  add_cards_option(command, arguments);
  if (offers_cards) add_card_options(command, arguments);
  add_choice(command, "--kernels", arguments.session.kernels,
             {Kernels::automatic, Kernels::avx512, Kernels::avx_vnni, Kernels::avx2, Kernels::neon,
              Kernels::portable, Kernels::reference},
             "Instruction set (default auto)");
  add_threads_option(command, arguments);
}

void add_tokenizer_option(CLI::App& command, Arguments& arguments) {
  add_path(command, "--tokenizer", arguments.load.tokenizer,
           "Replace the model's own by a tokenizer.json, vocab.json, .model, .bin or .gguf");
}

void add_output_option(CLI::App& command, Arguments& arguments, const std::string& type,
                       const std::string& help) {
  add_path(command, "-o,--output", arguments.output, help)->type_name(type)->required();
}

CLI::Option* add_file_options(CLI::App& command, Arguments& arguments) {
  add_tokenizer_option(command, arguments);
  command.add_flag("--verbatim", arguments.verbatim, "Keep the file's Windows line ends");
  return add_path(command, "-f,--file", arguments.file,
                  "Read the text from a file; - is standard input");
}

void add_text_options(CLI::App& command, Arguments& arguments) {
  CLI::Option* const prompt = command.add_option_function<std::string>(
      "-p,--prompt", [&arguments](const std::string& text) { arguments.prompt = text; },
      "The text");
  prompt->type_name("TEXT")->excludes(add_file_options(command, arguments));
}

void add_draw_options(CLI::App& command, Arguments& arguments, const std::string& temperature) {
  const auto add = [&](auto field, const char* flag, const std::string& help, auto... bounds) {
    add_sampling_number(command, arguments, field, flag, help, bounds...);
  };
  add(&Sampling::temperature, "--temp", temperature, 0.0, 1e6);
  add(&Sampling::top_k, "--top-k", "Sample among the N likeliest tokens; 0 is all", 0U,
      kLargestCount);
  add(&Sampling::top_p, "--top-p", "Sample among the likeliest tokens that together reach X", 0.0,
      1.0);
  add(&Sampling::min_p, "--min-p", "Sample among tokens with X times the likeliest's probability",
      0.0, 1.0);
  add(&Sampling::repetition_penalty, "--repeat-penalty",
      "Divide the logit of every token so far by X; 1 is off", 0.01, 100.0);
  add(&Sampling::presence_penalty, "--presence-penalty",
      "Take X from the logit of each token in the reply", -2.0, 2.0);
  add(&Sampling::frequency_penalty, "--frequency-penalty",
      "Take X from a token's logit for each time that it is in the reply", -2.0, 2.0);
}

void add_sampling_options(CLI::App& command, Arguments& arguments) {
  add_draw_options(command, arguments, "Temperature; 0, the default, is greedy");
  add_number<std::uint64_t>(command, "--seed", "Repeats a run (default: random, and printed)", 0,
                            kSeedLimit - 1, [&arguments](std::uint64_t seed) {
                              arguments.sampling.seed = seed;
                              arguments.has_seed = true;
                            });
}

void add_decoding_options(CLI::App& command, Arguments& arguments) {
  add_repeated(command, "--stop", "TEXT", "End the reply before this text; repeatable",
               [&arguments](const std::string& text) { arguments.decoding.stop.push_back(text); });
  add_number<std::size_t>(
      command, "--logprobs", "In JSON, each token's log-probability, and the N likeliest tokens'",
      0, 20, [&arguments](std::size_t count) { arguments.decoding.logprobs = count; });
  add_path(command, "--json-schema", arguments.schema_file,
           "Make the reply JSON that meets this schema");
}

void add_template_options(CLI::App& command, Arguments& arguments) {
  const std::vector kinds = {ChatTemplate::chatml, ChatTemplate::llama3, ChatTemplate::zephyr};
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const ChatTemplate kind : kinds) names.emplace_back(name_of(kind));
  const auto choose = [=, &arguments](const std::string& text) {
    const auto named = std::ranges::find(names, text);
    if (named != names.end()) {
      arguments.templating.named = kinds[named - names.begin()];
    } else if (text.find_first_of("./") != std::string::npos) {
      arguments.template_file = text;
    } else {
      throw CLI::ValidationError(
          fmt::format("--template {} is not available{}; choose from {}, or name a .jinja file",
                      quote(text), suggestion_for(text, names), fmt::join(names, ", ")));
    }
  };
  offer(*command.add_option_function<std::string>(
            "--template", choose,
            "Replace the model's chat template by one of these, or by a .jinja file"),
        names);
  add_repeated(command, "--template-arg", "KEY=JSON",
               "A variable for the template, such as enable_thinking=false; repeatable",
               [&arguments](const std::string& text) {
                 const auto [key, value] = split_setting("--template-arg", "KEY=JSON", text);
                 arguments.templating.arguments[key] = value;
               });
  add_path(command, "--date", arguments.templating.date,
           "The day that the template sees (default: today)")
      ->type_name("YYYY-MM-DD");
}

void add_digest_option(CLI::App& command, Arguments& arguments) {
  command.add_flag("--no-digest", arguments.skips_digest,
                   "Leave logits_digest null, so that the logits need not leave the device");
}

void add_speculation_options(CLI::App& command, Arguments& arguments, bool is_default) {
  const auto choose = [&arguments](const std::string& source) {
    if (source.empty()) throw CLI::ValidationError("--speculate needs off, lookup or a model");
    arguments.session.speculate = source;
    arguments.has_speculate = true;
  };
  offer(*command.add_option_function<std::string>(
            "--speculate", choose,
            fmt::format("Draft tokens by lookup or with a small model, for the same text sooner "
                        "(default {})",
                        is_default ? "lookup, in int8 and int4" : "off")),
        {"off", "lookup"});
  add_number<std::size_t>(command, "--draft-tokens", "Most tokens in one draft (default 16)", 1,
                          kMostDraftTokens, [&arguments](std::size_t count) {
                            arguments.session.draft_tokens = count;
                            arguments.has_draft_tokens = true;
                          });
}

void add_cluster_options(CLI::App& command, ClusterOptions& cluster) {
  add_count(command, "--replicas", cluster.replicas, 1,
            "Groups of --cards, each with the whole model (default 1)");
  add_count(command, "--spares", cluster.spares, 0,
            "More cards, which stand in for those that fail");
  add_path(command, "--hostfile", cluster.hostfile,
           "Lines of NAME slots=CARDS (default: the Slurm allocation, or this host)");
  add_count(command, "--most-failures", cluster.most_failures, 1,
            "Failures in quick succession before a card is left out (default 3)");
  add_number(command, "--stagger", "Seconds between the starts of replicas (default 0.25)", 0.0,
             3600.0, [&cluster](double seconds) { cluster.stagger_seconds = seconds; });
  add_number(command, "--replay",
             "The share of requests that the CPU computes again (default 0.01)", 0.0, 1.0,
             [&cluster](double share) { cluster.replay_share = share; });
  command
      .add_option("--inject", cluster.inject,
                  "Faults to rehearse, such as crash,hang@1,flip*3,every=5,seed=7; also slow, hot, "
                  "link, garble, corrected, uncorrected, bus and miscompute")
      ->type_name("FAULTS");
}

}  // namespace dtrans::cli
