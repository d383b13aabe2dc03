#include "cli/subcommands.h"

#include "cli/commands.h"
#include "cli/shared_options.h"
#include "fields/targets.h"

namespace dtrans::cli {
namespace {

CLI::App& add_bare_command(CLI::App& app, Arguments& arguments, Command* command,
                           const std::string& name, const std::string& summary,
                           const std::string& example) {
  CLI::App& parser = *app.add_subcommand(name, summary);
  parser.footer("Example:\n  dtrans " + name + " " + example);
  parser.callback([&arguments, command] { arguments.command = command; });
  parser.add_flag("--json", arguments.json, "Print one JSON object and nothing else");
  return parser;
}

// A command that takes a model.
CLI::App& add_command(CLI::App& app, Arguments& arguments, Command* command,
                      const std::string& name, const std::string& summary,
                      const std::string& example,
                      const std::string& model = "openai-community/gpt2") {
  CLI::App& parser = add_bare_command(app, arguments, command, name, summary, model + example);
  parser
      .add_option("MODEL", arguments.model,
                  "A hub name or a folder, with :QUANT to pick a GGUF file in it; or a .dtrans, "
                  "GGUF or llama2.c file")
      ->required()
      ->type_name("");
  add_path(parser, "--revision", arguments.load.revision,
           "For a hub name, the branch, tag or commit (default main)")
      ->type_name("REV");
  add_path(parser, "--lora", arguments.load.lora,
           "A LoRA adapter to merge (default: one in the model's folder)")
      ->type_name("DIR");
  return parser;
}

void add_run(CLI::App& app, Arguments& arguments) {
  CLI::App& run = add_command(app, arguments, cli::run, "run", "Continue a text",
                              " -p \"Once upon a time\" --temp 0.8");
  add_text_options(run, arguments);
  add_count(run, "-n,--new-tokens", arguments.new_tokens, 0,
            "Most tokens to generate (default 128)");
  add_sampling_options(run, arguments);
  run.add_flag("--ignore-eos", arguments.ignore_eos, "Go on past the end-of-text token");
  add_path(run, "--trace", arguments.trace,
           "Write a timeline for Perfetto: simulated on rtl, and otherwise modelled");
  add_path(run, "--report", arguments.report,
           "Write one HTML page: of a card's own cycles, and otherwise modelled");
  add_decoding_options(run, arguments);
  add_speculation_options(run, arguments);
  add_digest_option(run, arguments);
  add_device_options(run, arguments);
}

void add_chat(CLI::App& app, Arguments& arguments) {
  CLI::App& chat =
      add_command(app, arguments, cli::chat, "chat",
                  "Talk with an instruction-tuned model, a line a message; or send one with -p",
                  " --system \"Be brief.\"", "HuggingFaceTB/SmolLM2-135M-Instruct");
  chat.preparse_callback([&arguments](std::size_t /*remaining*/) { arguments.new_tokens = 1024; });
  chat.add_option_function<std::string>(
          "--system", [&arguments](const std::string& text) { arguments.system = text; },
          "The system prompt (default: the template's own)")
      ->type_name("TEXT");
  add_text_options(chat, arguments);
  add_template_options(chat, arguments);
  add_count(chat, "-n,--new-tokens", arguments.new_tokens, 1, "Most tokens a reply (default 1024)");
  add_sampling_options(chat, arguments);
  add_decoding_options(chat, arguments);
  add_speculation_options(chat, arguments, true);
  add_digest_option(chat, arguments);
  add_device_options(chat, arguments);
}

void add_diagnose(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_bare_command(app, arguments, cli::diagnose, "diagnose",
                                       "Say which cards failed in a batch, how, and at what cost",
                                       "results.jsonl --trace flight.json");
  add_path(command, "OUTPUT", arguments.output, "The batch's output, finished or not")
      ->required()
      ->type_name("");
  add_path(command, "--trace", arguments.trace,
           "Write the flight recorders as a timeline for Perfetto");
}

void add_batch(CLI::App& app, Arguments& arguments) {
  CLI::App& batch = add_command(app, arguments, cli::batch, "batch",
                                "Continue many texts at once; the same command resumes",
                                " -i requests.jsonl -o results.jsonl");
  add_path(batch, "-i,--input", arguments.file,
           R"(A request a line, such as {"id": 1, "prompt": "Hello", "max_tokens": 20})")
      ->required();
  add_output_option(batch, arguments, "FILE",
                    "A result a line, in the same order; - is standard output");
  batch.add_flag("--overwrite", arguments.overwrites,
                 "Replace an output that is not empty and has no state to resume from");
  add_count(batch, "--batch-size,--together", arguments.batch_size, 1,
            "Requests that share a pass (default 16; on a card, the core's token rows)");
  add_count(batch, "-n,--new-tokens", arguments.new_tokens, 0,
            "Most tokens for a request without max_tokens (default 128)");
  add_sampling_options(batch, arguments);
  add_decoding_options(batch, arguments);
  add_template_options(batch, arguments);
  add_speculation_options(batch, arguments);
  add_tokenizer_option(batch, arguments);
  add_device_options(batch, arguments);
  add_cluster_options(batch, arguments.cluster);
}

void add_serve(CLI::App& app, Arguments& arguments) {
  CLI::App& serve = add_command(app, arguments, cli::serve, "serve",
                                "Answer OpenAI's API over HTTP, with a chat page", " --port 8080",
                                "HuggingFaceTB/SmolLM2-135M-Instruct");
  ServerOptions& server = arguments.server;
  add_path(serve, "--host", server.host, "The address to listen on (default 127.0.0.1)")
      ->type_name("HOST");
  add_number<std::uint16_t>(serve, "--port", "The port; 0 picks a free one (default 8080)", 0,
                            65535, [&server](std::uint16_t port) { server.port = port; });
  add_path(serve, "--api-key", server.api_key,
           "The bearer token that requests must have (default: $DTRANS_API_KEY)")
      ->type_name("KEY");
  serve.add_flag("--no-api-key", server.allows_no_key, "Let anyone who can reach --host use it")
      ->excludes("--api-key");
  add_repeated(serve, "--allow-host", "NAME", "Another name that clients call it by; repeatable",
               [&server](const std::string& name) { server.allowed_hosts.push_back(name); });
  add_repeated(serve, "--allow-origin", "URL", "Another site whose pages may use it; repeatable",
               [&server](const std::string& site) { server.allowed_origins.push_back(site); });
  add_path(serve, "--model-name", server.model_name, "The name in replies (default: MODEL)")
      ->type_name("NAME");
  add_count(serve, "--batch-size,--together", arguments.batch_size, 1,
            "Requests that share a pass (default 16; on a card, the core's token rows)");
  add_count(serve, "--cache-tokens", server.cache_tokens, 0,
            "Positions kept for later prompts that start alike (default 16384)");
  add_count(serve, "--most-queued", server.most_queued, 1,
            "Requests that may wait, each choice counting as one (default 1024)");
  add_number<std::size_t>(serve, "--most-connections", "Connections open at once (default 256)", 1,
                          10'000, [&server](std::size_t most) { server.most_connections = most; });
  add_number(serve, "--idle-timeout",
             "Seconds for a client to send a request, or to take some of a reply (default 30)", 0.1,
             86400.0, [&server](double seconds) { server.idle_seconds = seconds; });
  add_draw_options(
      serve, arguments,
      "Temperature (default: the model's, or 1); a request may override it and the next six");
  add_template_options(serve, arguments);
  add_speculation_options(serve, arguments, true);
  add_tokenizer_option(serve, arguments);
  add_device_options(serve, arguments);
  add_cluster_options(serve, arguments.cluster);
  add_path(serve, "--records", server.records,
           "Keep the ranks' records in NAME.state, for `dtrans diagnose NAME`")
      ->type_name("NAME");
}

void add_tokenize(CLI::App& app, Arguments& arguments) {
  CLI::App& tokenize = add_command(app, arguments, cli::tokenize, "tokenize",
                                   "Print the tokens that run would feed", " -p \"Hello, world\"");
  add_text_options(tokenize, arguments);
  add_path(tokenize, "--messages", arguments.messages_file,
           R"(Print a chat's prompt instead, from JSON with "messages" and perhaps "tools")")
      ->excludes("-p", "-f");
  add_template_options(tokenize, arguments);
}

void add_perplexity(CLI::App& app, Arguments& arguments) {
  CLI::App& perplexity =
      add_command(app, arguments, cli::perplexity, "perplexity",
                  "Score how well the model predicts a text", " -f book.txt --dtype f32");
  add_file_options(perplexity, arguments)->required();
  add_count(perplexity, "--window", arguments.window, 2,
            "Tokens a window (default: the context, at most 1024)");
  add_count(perplexity, "--max-tokens", arguments.max_tokens, 2, "Use only the first N tokens");
  add_choice(perplexity, "--against", arguments.against,
             {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32},
             "Also give the KL divergence from this type, which runs on the CPU");
  perplexity.add_flag("--bos", arguments.starts_with_bos, "Start each window with BOS");
  add_device_options(perplexity, arguments);
}

void add_bench(CLI::App& app, Arguments& arguments) {
  CLI::App& bench = add_command(app, arguments, cli::bench, "bench",
                                "Time a prompt, and generation after it", " --threads 2");
  bench.preparse_callback(
      [&arguments](std::size_t /*remaining*/) { arguments.load.with_tokenizer = false; });
  add_count(bench, "--prompt-tokens", arguments.prompt_tokens, 1,
            "Prompt length (default 512, or what fits)");
  add_count(bench, "--new-tokens", arguments.new_tokens, 1, "Tokens to generate (default 128)");
  add_count(bench, "--batch-size,--together", arguments.batch_size, 1,
            "Requests that generate together, each after its own prompt (default 1)");
  add_count(bench, "--repeats", arguments.repeats, 1,
            "Timed rounds, of which the median counts (default 3)");
  add_device_options(bench, arguments, {Device::cpu, Device::cuda});
}

void add_inspect(CLI::App& app, Arguments& arguments) {
  CLI::App& inspect = add_command(app, arguments, cli::inspect, "inspect",
                                  "Show a model's shape and what it compiles to", " --operations");
  inspect.add_flag("--operations", arguments.operations, "List the program's operations");
  inspect.add_flag("--instructions", arguments.instructions,
                   "List the accelerator's instructions for one pass");
  add_count(inspect, "--prompt-tokens", arguments.prompt_tokens, 1,
            "List the first pass of a prompt this long (default 1)");
  add_format_options(inspect, arguments);
  add_cards_option(inspect, arguments);
  add_schedule_options(inspect, arguments);
}

void add_compile(CLI::App& app, Arguments& arguments) {
  CLI::App& compile =
      add_command(app, arguments, cli::compile, "compile",
                  "Write a model as one file that opens at once", " --dtype int4 -o gpt2.dtrans");
  compile.preparse_callback(
      [&arguments](std::size_t /*remaining*/) { arguments.load.keeps_int4 = false; });
  add_output_option(compile, arguments, "FILE", "The .dtrans file");
  add_format_options(compile, arguments);
  add_tokenizer_option(compile, arguments);
  add_threads_option(compile, arguments);
}

void add_verify(CLI::App& app, Arguments& arguments) {
  CLI::App& verify = add_command(
      app, arguments, cli::verify, "verify",
      "Run a device beside the CPU, and name the first value that differs", " -p Hello -n 2");
  verify.preparse_callback([&arguments](std::size_t /*remaining*/) {
    arguments.session.device = Device::rtl;
    arguments.new_tokens = 4;
  });
  add_text_options(verify, arguments);
  add_count(verify, "-n,--new-tokens", arguments.new_tokens, 1, "Steps to compare (default 4)");
  add_device_options(
      verify, arguments,
      {Device::rtl, Device::cpu, Device::xrt, Device::cuda, Device::udp, Device::uio});
}

void add_workload_options(CLI::App& command, Arguments& arguments) {
  add_count(command, "--prompt-tokens", arguments.prompt_tokens, 1, "Prompt length")->required();
  add_count(command, "--new-tokens", arguments.new_tokens, 1, "Tokens to generate")->required();
  add_count(command, "--batch-size,--together", arguments.batch_size, 1,
            "Requests that share a pass (default 1)");
  add_sampling_options(command, arguments);
  command.add_flag("--no-digest", arguments.skips_digest,
                   "Has no effect: an estimate never counts the digest");
  add_speculation_options(command, arguments);
  command.get_option("--draft-tokens")
      ->description("Tokens in every draft (default: as many as fill the array's token rows)");
  add_number(command, "--acceptance", "With --speculate, the share of drafted tokens that are kept",
             0.0, 1.0, [&arguments](double share) { arguments.acceptance = share; });
  add_cards_option(command, arguments);
  add_format_options(command, arguments);
  add_schedule_options(command, arguments);
  add_path(command, "--report", arguments.report, "Write it all as one HTML page");
  add_threads_option(command, arguments);
}

void add_estimate(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, cli::estimate, "estimate",
                                  "Model the time, traffic, energy and area on a card",
                                  " --prompt-tokens 32 --new-tokens 32 --report gpt2.html");
  add_workload_options(command, arguments);
  add_path(command, "--trace", arguments.trace, "Write a timeline for Perfetto");
  command.add_flag("--exhaustive", arguments.is_exhaustive,
                   "Time every layer of every pass, where a few would stand for the rest");
  add_number<std::size_t>(
      command, "--fleet",
      "Add the effective time of this many cards that fail now and then; repeatable", 1,
      kLargestCount, [&arguments](std::size_t cards) { arguments.fleets.push_back(cards); })
      ->trigger_on_parse();
  add_number(command, "--relaunch",
             "For --fleet, the seconds that starting its ranks takes (default 0.6)", 0.0, 1e6,
             [&arguments](double seconds) { arguments.fleet.relaunch_seconds = seconds; });
}

Workload parse_workload(const std::string& text) {
  std::istringstream parts(text);
  std::array<std::string, 3> fields;
  std::getline(std::getline(std::getline(parts, fields[0], ':'), fields[1], ':'), fields[2]);
  const auto prompt_tokens = parse_number<std::uint32_t>(fields[0]);
  const auto new_tokens = parse_number<std::uint32_t>(fields[1]);
  if (prompt_tokens && new_tokens) return {fields[2], *prompt_tokens, *new_tokens};
  throw CLI::ValidationError(
      "--workload must be two lengths, such as 128:32 or 128:32:MODEL, not " + quote(text));
}

SweepAxis parse_axis(const std::string& text) {
  const auto [key, list] = split_setting("--sweep", "KEY=A,B", text);
  SweepAxis axis{key, {}};
  std::istringstream values(list);
  for (std::string value; std::getline(values, value, ',');) axis.values.push_back(value);
  return axis;
}

void add_explore(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, cli::explore, "explore",
                                  "Find the best core for a model within a board's resources",
                                  " --prompt-tokens 32 --new-tokens 32 --hw kv260 -o best.toml");
  add_workload_options(command, arguments);
  command.get_option("--prompt-tokens")->required(false)->needs("--new-tokens");
  command.get_option("--new-tokens")->required(false)->needs("--prompt-tokens");
  add_repeated(command, "--workload", "PROMPT:NEW[:MODEL]",
               "Lengths to rank the designs by, perhaps of another model; repeatable",
               [&arguments](const std::string& text) {
                 arguments.exploring.more_workloads.push_back(parse_workload(text));
               });
  add_repeated(command, "--sweep", "KEY=A,B",
               "A key of the hardware file, and values to try; repeatable (default: the lanes, "
               "token rows, tile and queues)",
               [&arguments](const std::string& text) {
                 arguments.exploring.axes.push_back(parse_axis(text));
               });
  add_path(command, "--csv", arguments.csv, "Write every design as a row");
  add_path(command, "-o,--output", arguments.output, "Write the chosen core's hardware file");
  add_number(command, "--most-share",
             "The share of any one resource that a core may take (default 0.8)", 0.001, 1.0,
             [&arguments](double share) { arguments.exploring.most_share = share; });
}

void add_synth(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_bare_command(
      app, arguments, cli::synth, "synth",
      "Synthesise the core with Yosys, and route it if it is for ECP5", "--hw kv260 --unit lane");
  add_hardware_option(command, arguments);
  command.add_option("--unit", arguments.unit, "Only this module of the RTL")->type_name("NAME");
  command.add_flag("--no-route", arguments.skips_routing, "Do not place and route");
  add_threads_option(command, arguments);
}

void add_export(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_bare_command(
      app, arguments, cli::export_rtl, "export",
      "Write the core to a folder, with all that builds it for its board", "--hw kv260 -o core");
  add_hardware_option(command, arguments);
  add_output_option(command, arguments, "DIR", "The folder to write");
}

// A command that needs a whole board, with its DRAM and Ethernet.
CLI::App& add_board_command(CLI::App& app, Arguments& arguments, Command* command,
                            const std::string& name, const std::string& summary,
                            const std::string& example) {
  CLI::App& parser =
      add_bare_command(app, arguments, command, name, summary, "--hw ecpix5 " + example);
  parser.preparse_callback([&arguments](std::size_t /*remaining*/) {
    arguments.session.accelerator.hardware = fields::kWholeBoard;
  });
  add_hardware_option(parser, arguments, fields::kWholeBoard);
  return parser;
}

void add_bitstream(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      add_board_command(app, arguments, cli::bitstream, "bitstream",
                        "Build a whole board's bitstream, with open tools", "-o board");
  add_output_option(command, arguments, "DIR", "The folder to write");
  add_number<std::uint32_t>(command, "--seed", "The placer's seed (default 1)", 1, kLargestCount,
                            [&arguments](std::uint32_t seed) { arguments.placement_seed = seed; });
}

void add_simulate(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      add_board_command(app, arguments, cli::simulate, "simulate",
                        "Run a whole board in Verilator, for --device udp", "--port 7464");
  add_number<std::uint16_t>(command, "--port",
                            "The port, on loopback; 0 picks a free one (default 7464)", 0, 65535,
                            [&arguments](std::uint16_t port) { arguments.simulation.port = port; });
  command.add_flag("--bios", arguments.simulation.runs_bios,
                   "Also simulate the processor that starts the DRAM, and show its console");
}

void add_selftest(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      add_bare_command(app, arguments, cli::selftest, "selftest",
                       "Check a board's link, core and memory, and say what is wrong",
                       "--hw ecpix5 --device udp --address 192.168.1.50");
  add_hardware_option(command, arguments, "u280, or ecpix5 on udp");
  add_choice(command, "--device", arguments.session.device, {Device::udp, Device::uio, Device::xrt},
             "How the board is reached; none of these has yet run on a board");
  command.get_option("--device")->required();
  add_count(command, "--device-index", arguments.session.device_index, 0,
            "Which board (default 0)");
  add_link_options(command, arguments);
}

void add_image(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, cli::image, "image",
                                  "Write a core's memory, register writes and expected results",
                                  " --hw kv260 -p Hello -n 4 -o image");
  command.preparse_callback([&arguments](std::size_t /*remaining*/) { arguments.new_tokens = 4; });
  add_text_options(command, arguments);
  add_count(command, "-n,--new-tokens", arguments.new_tokens, 1, "Tokens to generate (default 4)");
  add_output_option(command, arguments, "DIR", "The folder to write");
  add_hardware_option(command, arguments);
  add_format_options(command, arguments);
  add_threads_option(command, arguments);
}

void add_cache(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_bare_command(
      app, arguments, cli::cache, "cache",
      "List the int4 weights, simulators and synthesis results that are kept", "--clear");
  command.add_flag("--clear", arguments.clears, "Remove them; they are made again when needed");
}

}  // namespace

void add_subcommands(CLI::App& app, Arguments& arguments) {
  for (const auto add : {add_run,       add_chat,       add_serve,    add_batch,   add_diagnose,
                         add_tokenize,  add_perplexity, add_bench,    add_compile, add_inspect,
                         add_verify,    add_estimate,   add_explore,  add_synth,   add_export,
                         add_bitstream, add_simulate,   add_selftest, add_image,   add_cache})
    add(app, arguments);
}

}  // namespace dtrans::cli
