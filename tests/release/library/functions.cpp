// The rest of the API: models, tokenizers, batches, and all about the accelerator.
#include <algorithm>
#include <fstream>

#include "transcript.h"

namespace user {

using namespace dtrans;

namespace {

namespace fs = std::filesystem;

void show_info(const ModelInfo& it) {
  show("info", it.architecture, it.dtype, it.stored_dtype, it.parameters, it.layers, it.width,
       it.feed_forward, it.heads, it.kv_heads, it.head_size, it.vocabulary, it.context,
       it.weight_bytes, it.program_bytes, it.kv_bytes_per_position, it.operations.size());
}

void show_batch(const BatchSummary& summary, const fs::path& output) {
  show("run_batch", summary.completed, summary.failed, summary.interruptions, summary.new_tokens);
  std::ifstream file(output);
  for (std::string line; std::getline(file, line);) {
    // A result may gain fields, so this shows only its tokens.
    const std::size_t start = line.find('[', line.find("\"tokens\""));
    if (start != std::string::npos)
      show("  tokens", line.substr(start, line.find(']', start) + 1 - start));
  }
}

void show_estimate(const Estimate& it) {
  show("estimate", it.hardware, it.dtype, it.prefill.cycles.total, it.decode.cycles.total,
       it.busiest_card_cycles, it.first_token_ms(), it.latency_ms(), it.decode_tokens_per_second(),
       it.throughput(), it.memory_bytes(), it.energy_mj().has_value(),
       it.resources().fit_in(it.available), it.decode.is_bound_by_memory());
}

void use_arithmetic(const Estimate& it) {
  Cycles cycles = it.prefill.cycles;
  cycles += it.decode.cycles;
  show("Cycles +=", cycles.total, cycles.array, cycles.memory);
  cycles -= it.prefill.cycles;
  show("Cycles -=", cycles.total, cycles.array, cycles.memory);

  Events events;
  events.add(it.prefill.events);
  events.add(it.decode.events, 2);
  show("Events::add", events.memory_bytes(), events.multiply_adds, events.idle_multiply_adds);

  const Resources one{1, 2, 3, 4, 5};
  Resources two = one;
  two += one;
  show("Resources", two == one * 2, one.fit_in(two), two.fit_in(one));
}

}  // namespace

void use_models(const fs::path& out) {
  show_info(Model::inspect("models/qwen2"));
  show_info(Model::inspect("gguf/llama.gguf", {.dtype = DType::stored, .context = 100}));
  const Model model = tiny_model("gpt2");
  show_info(model.info());
  model.save(out / "saved.dtrans");
  const Model saved = Model::load(out / "saved.dtrans");
  show_info(saved.info());

  const Tokenizer& tokenizer = saved.tokenizer();
  const std::vector<Token> tokens = tokenizer.encode("the other café");
  show("Tokenizer", tokens, tokenizer.decode(tokens), tokenizer.encode_prompt(""));
  show(
      "Tokenizer::load", Tokenizer::load("stored/version1.dtrans").encode("the other"),
      Tokenizer::load("models/llama", "tokenizers/llama2/tokenizer.json", {}).encode_prompt("the"));

  const Verification verdict = verify(saved, tokens, 3, {.device = Device::cpu});
  show("verify", verdict.difference.has_value(), verdict.steps, verdict.accelerator.has_value());
  show("verify in floats", error_of([&] {
         verify(Model::load("stored/gpt2_tied_f32.dtrans"), std::vector<Token>{1}, 1);
       }));

  const Model bare = Model::load("models/gpt2", {.with_tokenizer = false});
  show("no tokenizer", error_of([&] { return bare.tokenizer(); }),
       Session(bare).generate(tokens, {2}).text);
  show("no model", error_of([] { Model::load("./absent"); }));
  show("not a model", error_of([] { Model::load("release/prompt.txt"); }));
}

void use_batches(const fs::path& out) {
  const Model model = tiny_model("llama");
  BatchOptions options{.input = "release/requests.jsonl",
                       .output = out / "alone.jsonl",
                       .together = 3,
                       .max_tokens = 5,
                       .sampling = {.temperature = 1, .seed = 2}};
  show_batch(run_batch(model, options), options.output);
  options.output = out / "replicas.jsonl";
  options.cluster = {
      .replicas = 2, .stagger_seconds = 0, .program = fs::canonical("/proc/self/exe")};
  show_batch(run_batch(model, options), options.output);

  const fs::path crashed = "stored/batch_with_a_crash/results.jsonl";
  const Diagnosis found = diagnose(crashed);
  show("diagnose", found.is_finished, found.launches.size(), found.injections.at(0).kind,
       found.incidents.at(0).kind, found.incidents.at(0).card, found.incidents.at(0).lost_seconds);
  write_flight_trace(crashed, out / "flight.json");
  show("write_flight_trace", fs::file_size(out / "flight.json") > 0);
}

void use_accelerator(const fs::path& out) {
  for (const char* board : {"u280", "u55c", "kv260", "ecp5"})
    show(board, std::ranges::count(board_names(), board),
         error_of([&] { require_hardware(board); }));
  show("no such board", error_of([] { require_hardware("u281"); }),
       error_of([] { synthesise({.hardware = "u281"}); }));
  static_assert(std::is_same_v<decltype(synthesise()), Synthesis>);

  const std::string name = "models/llama";
  for (const CardInfo& card : {inspect_card(name), inspect_card(name, {}, {"kv260"}, 9)})
    show("inspect_card", card.hardware, card.used_bytes, card.memory_bytes,
         card.instructions.size());
  export_core("ecp5", out / "core");
  show("export_core", fs::exists(out / "core/README.md"),
       fs::exists(out / "core/rtl/dtrans_core.f"));

  const EstimateOptions options{.prompt_tokens = 5, .new_tokens = 3, .accelerator = {"ecp5"}};
  const Estimate modelled = estimate(name, options);
  show_estimate(modelled);
  show_estimate(estimate(tiny_model("gpt2"), options));
  for (const UnitResources& unit : modelled.units) show("unit", unit.name, unit.copies);
  const AcceleratorReport report = modelled.report();
  show("report", report.hardware, report.source, report.clock_mhz, report.stalls());
  use_arithmetic(modelled);
  show("estimate_fleet", estimate_fleet(modelled, {}).interruptions_per_day);

  const Trace trace = estimate_trace(name, options);
  const Span& last = trace.spans.back();
  show("estimate_trace", trace.source, trace.spans.size(), last.unit, last.operation, last.pass,
       last.instruction, last.begin, last.end);
  const Exploration search = explore(name, options);
  show("explore", search.most_share, search.start.latency_ms(),
       search.designs.at(search.chosen).is_on_front, explore(name, options, 0.7).most_share);

  write_trace(trace, out / "trace.json");
  write_report(name, options, out / "estimate.html");
  write_report(search, out / "explore.html");
  for (const char* file : {"trace.json", "estimate.html", "explore.html"})
    show(file, fs::file_size(out / file) > 0);
}

}  // namespace user
