// Every enumerator, default and field. Each struct is filled by position and read by name, so a
// field may be appended to it, but none moved or put between two others.
#include "transcript.h"

namespace user {

using namespace dtrans;

namespace {

void show_struct(const Sampling& it) {
  show("Sampling", it.temperature, it.top_k, it.top_p, it.seed);
}

void show_struct(const LoadOptions& it) {
  show("LoadOptions", it.dtype, it.context, it.threads, it.with_tokenizer, it.tokenizer,
       it.keeps_int4, it.must_fit, it.must_fit_gpu, it.cards, it.monitor.cancel != nullptr);
}

void show_struct(const AcceleratorOptions& it) {
  show("AcceleratorOptions", it.hardware, it.without, it.waveform, it.random_stalls, it.traces,
       it.xclbin, it.deadline_seconds);
}

void show_struct(const SessionOptions& it) {
  show("SessionOptions", it.kernels, it.threads, it.device, it.device_index,
       it.accelerator.hardware, it.monitor.cancel != nullptr, it.cards);
}

void show_struct(const GenerateOptions& it) {
  show("GenerateOptions", it.max_tokens, it.sampling.seed, it.ignore_eos, it.more_eos,
       it.on_token != nullptr, it.monitor.cancel != nullptr);
}

void show_struct(const PerplexityOptions& it) {
  show("PerplexityOptions", it.window, it.monitor.cancel != nullptr);
}

void show_struct(const ChatOptions& it) {
  show("ChatOptions", it.system, it.chat_template, it.session.threads);
}

void show_struct(const ClusterOptions& it) {
  show("ClusterOptions", it.replicas, it.spares, it.hostfile, it.most_failures, it.stagger_seconds,
       it.replay_share, it.inject, it.program);
}

void show_struct(const BatchOptions& it) {
  show("BatchOptions", it.input, it.output, it.together, it.max_tokens, it.sampling.seed,
       it.is_seed_arbitrary, it.session.threads, it.monitor.cancel != nullptr, it.cluster.replicas);
}

void show_struct(const EstimateOptions& it) {
  show("EstimateOptions", it.prompt_tokens, it.new_tokens, it.together, it.cards, it.load.dtype,
       it.accelerator.hardware, it.is_exhaustive, it.fewest_passes);
}

void show_struct(const FleetOptions& it) {
  show("FleetOptions", it.cards, it.relaunch_seconds, it.deadline_seconds, it.upload_gb_per_second);
}

void show_struct(const SynthesisOptions& it) {
  show("SynthesisOptions", it.hardware, it.unit, it.routes, it.threads,
       it.monitor.cancel != nullptr);
}

void show_options() {
  const std::atomic<bool> cancel = false;
  std::atomic<std::uint64_t> pulses = 9;
  const Monitor monitor{
      [](const Progress& it) { show("Progress", it.task, it.done, it.total, it.unit); },
      [](std::string_view notice) { show("notice", notice); }, &cancel, &pulses};
  monitor.on_progress({"task", 1, 2, Progress::Unit::files});
  monitor.on_notice("heard");
  show("Monitor", monitor.cancel->load(), monitor.pulses->load());

  const Sampling sampling{0.5, 2, 0.25, 4};
  const LoadOptions load{DType::f16, 2, 3, false, "t", false, "kv260", 4, 5, monitor};
  const AcceleratorOptions accelerator{"ecp5", {Mechanism::overlap}, "w", 2, true, "x", 3};
  const SessionOptions session{Kernels::neon, 2, Device::xrt, 3, accelerator, monitor, 4};
  const ClusterOptions cluster{2, 3, "hosts", 4, 5, 6, "crash", "program"};
  const auto on_token = [](Token, std::string_view) { return true; };
  show_struct(sampling);
  show_struct(load);
  show_struct(accelerator);
  show_struct(session);
  show_struct(cluster);
  show_struct(GenerateOptions{1, sampling, true, {2, 3}, on_token, monitor});
  show_struct(PerplexityOptions{1, monitor});
  show_struct(ChatOptions{"system", ChatTemplate::zephyr, session});
  show_struct(BatchOptions{"in", "out", 7, 8, sampling, true, session, monitor, cluster});
  show_struct(EstimateOptions{2, 3, 4, 5, load, accelerator, true, 6});
  show_struct(FleetOptions{1, 2, 3, 4});
  show_struct(SynthesisOptions{"ecp5", "lane", false, 2, monitor});
}

void show_model_results() {
  const OperationInfo operation{"name", "description", 1};
  show("OperationInfo", operation.name, operation.description, operation.weight_bytes);
  const ModelInfo info{"gpt2", DType::f32, "bf16", 1, 2,  3,  4,  5,
                       6,      7,          8,      9, 10, 11, 12, {operation}};
  show("ModelInfo", info.architecture, info.dtype, info.stored_dtype, info.parameters, info.layers,
       info.width, info.feed_forward, info.heads, info.kv_heads, info.head_size, info.vocabulary,
       info.context, info.weight_bytes, info.program_bytes, info.kv_bytes_per_position,
       info.operations.size());
  const Generation made{{1, 2}, "text", StopReason::eos, 3, 4, 5, 6, AcceleratorReport()};
  show("Generation", made.tokens, made.text, made.stop_reason, made.logits_digest,
       made.prefill_seconds, made.decode_seconds, made.decode_steps, made.accelerator.has_value());
  const Perplexity score{1.5, 2, 3};
  show("Perplexity", score.perplexity, score.scored_tokens, score.window);
  const Difference first{"operation", 1, 2, 3, 4.5F, 5.5F};
  show("Difference", first.operation, first.layer, first.position, first.index, first.expected,
       first.found);
  const Verification verdict{first, 2, AcceleratorReport()};
  show("Verification", verdict.difference.has_value(), verdict.steps,
       verdict.accelerator.has_value());
}

void show_batch_results() {
  const BatchSummary summary{1, 2, 3, 4, 5, 6};
  show("BatchSummary", summary.completed, summary.failed, summary.interruptions, summary.new_tokens,
       summary.seconds, summary.effective_time);
  const Exchange exchange{"send", 1, 2, 3, 4};
  show("Exchange", exchange.operation, exchange.pass, exchange.size, exchange.time,
       exchange.seconds);
  const RankRecord rank{1, "host", 2, exchange};
  show("RankRecord", rank.card, rank.host, rank.process, rank.last.has_value());
  const Launch launch{1, 2, {rank}};
  show("Launch", launch.time, launch.replica, launch.ranks.size());
  const Incident incident{1, Failure::hot, 2, 3, "message", "action", 4};
  show("Incident", incident.time, incident.kind, incident.card, incident.launch, incident.message,
       incident.action, incident.lost_seconds);
  const Injection injection{1, "flip", 2};
  show("Injection", injection.time, injection.kind, injection.card);
  const Diagnosis all{{launch}, {incident, incident}, {injection}, true};
  show("Diagnosis", all.launches.size(), all.incidents.size(), all.injections.size(),
       all.is_finished);
}

void show_card_results() {
  const Cycles cycles{3, {{"busy", 1}}, {{"busy", 2}}};
  show("Cycles", cycles.total, cycles.array, cycles.memory);
  const BoardHealth health{1, 2, 3, 4};
  show("BoardHealth", health.corrected_errors, health.uncorrected_errors, health.celsius,
       health.watts);
  const Span span{Unit::store, "operation", 1, 2, 3, 4};
  show("Span", span.unit, span.operation, span.pass, span.instruction, span.begin, span.end,
       span == Span());
  const Trace trace{"ecp5", "rtl", 1, {span}};
  show("Trace", trace.hardware, trace.source, trace.clock_mhz, trace.spans.size());
  const AcceleratorReport report{"ecp5", "board", 1, cycles, Cycles(), health, trace};
  show("AcceleratorReport", report.hardware, report.source, report.clock_mhz, report.prefill.total,
       report.decode.total, report.health.has_value(), report.trace.source);
  const InstructionInfo instruction{"operation", "text"};
  show("InstructionInfo", instruction.operation, instruction.text);
  const CardInfo card{"ecp5", 2, 3, {instruction}};
  show("CardInfo", card.hardware, card.used_bytes, card.memory_bytes, card.instructions.size());
}

void show_estimate_results() {
  const Range range{1, 2};
  const auto [low, high] = range;
  show("Range", low, high, range.low, range.high, range.middle());
  const Events events{1, 2, 3, 4, 5};
  show("Events", events.read_bytes, events.written_bytes, events.multiply_adds,
       events.idle_multiply_adds, events.buffer_bytes);
  const Phase phase{Cycles{7, {}, {}}, events, range, 2, 3};
  show("Phase", phase.cycles.total, phase.events.read_bytes, phase.energy_mj.has_value(),
       phase.memory_share, phase.array_share);
  const Resources room{1, 2, 3, 4, 5};
  const Estimate it{
      "model", EstimateOptions{9}, DType::int4, "ecp5", 2, 3, 4, 5, phase, Phase(), true,
      6,       {UnitResources()},  room};
  show("Estimate", it.model, it.options.prompt_tokens, it.dtype, it.hardware, it.clock_mhz,
       it.bytes_per_cycle, it.multiply_adds_per_cycle, it.card_weight_bytes,
       it.prefill.cycles.total, it.decode.cycles.total, it.is_sampled, it.busiest_card_cycles,
       it.units.size(), it.available.uram);
  const FleetEstimate fleet{1, 2, 3, 4, 5};
  show("FleetEstimate", fleet.interruptions_per_day, fleet.lost_seconds, fleet.as_one_job,
       fleet.as_replicas, fleet.most_lost_seconds);
  const Design design{1, 2, 3, 4, "file", room, 6, 7, range, true};
  show("Design", design.lanes, design.token_rows, design.tile_tokens, design.queue_bytes,
       design.hardware_file, design.resources.uram, design.area, design.latency_ms,
       design.energy_mj.has_value(), design.is_on_front);
  const Exploration search{it, 2, {design}, 3};
  show("Exploration", search.start.model, search.most_share, search.designs.size(), search.chosen);
}

void show_synthesis_results() {
  const Resources used{1, 2, 3, 4, 5};
  const auto [lut, ff, dsp, bram, uram] = used;
  show("Resources", lut, ff, dsp, bram, uram, used.lut, used.ff, used.dsp, used.bram, used.uram);
  for (const auto kind : kResourceKinds) show("kResourceKinds", used.*kind);
  const UnitResources unit{"lane", 2, used};
  show("UnitResources", unit.name, unit.copies, unit.each.uram);
  const LogicPath path{1, "from", "to", {"LUT"}};
  show("LogicPath", path.levels, path.from, path.to, path.cells);
  const FanOut fan_out{"net", 2};
  show("FanOut", fan_out.net, fan_out.loads);
  const Routing routing{"tool", 1, "from", "to"};
  show("Routing", routing.tool, routing.fmax_mhz, routing.from, routing.to);
  const Synthesis it{"ecp5", "part",      7, "tool", "command", {unit}, true,
                     used,   Resources(), 8, path,   fan_out,   routing};
  show("Synthesis", it.hardware, it.part, it.clock_mhz, it.tool, it.command, it.units.size(),
       it.is_whole, it.used.uram, it.available.uram, it.memory_luts, it.deepest_path.from,
       it.largest_fan_out.net, it.routing.has_value());
}

}  // namespace

void show_enumerators() {
  static_assert(std::is_same_v<Token, std::int32_t>);
  static_assert(std::is_same_v<Cycles::ByCause, std::map<std::string, std::uint64_t>>);
  static_assert(is_integer(DType::int4) && is_card(Device::xrt));
  for (const DType dtype : {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32,
                            DType::stored, DType::automatic})
    show("DType", dtype, is_integer(dtype));
  for (const Device device : {Device::cpu, Device::rtl, Device::cuda, Device::xrt})
    show("Device", device, is_card(device));
  show("Kernels", Kernels::automatic, Kernels::avx512, Kernels::avx2, Kernels::neon,
       Kernels::portable, Kernels::reference);
  show("StopReason", StopReason::length, StopReason::eos, StopReason::context,
       StopReason::cancelled);
  show("ChatTemplate", ChatTemplate::chatml, ChatTemplate::llama3, ChatTemplate::zephyr);
  show("Mechanism", Mechanism::alternating, Mechanism::overlap, Mechanism::transform,
       Mechanism::fusion);
  show("Unit", Unit::fetch, Unit::array, Unit::softmax, Unit::finish, Unit::store, kUnits);
  show("Failure", Failure::crash, Failure::hang, Failure::link, Failure::device, Failure::corrected,
       Failure::uncorrected, Failure::corruption, Failure::slow, Failure::hot, Failure::launcher,
       Failure::supervisor);

  const Error error(ErrorKind::corrupt, "message");
  const std::runtime_error& base = error;
  show("Error", error.kind(), base.what());
}

void show_defaults() {
  show_struct(Sampling());
  show_struct(LoadOptions());
  show_struct(AcceleratorOptions());
  show_struct(SessionOptions());
  show_struct(ClusterOptions());
  show_struct(GenerateOptions());
  show_struct(PerplexityOptions());
  show_struct(ChatOptions());
  show_struct(BatchOptions());
  show_struct(EstimateOptions());
  show_struct(FleetOptions());
  show_struct(SynthesisOptions());
}

void show_field_order() {
  show_options();
  show_model_results();
  show_batch_results();
  show_card_results();
  show_estimate_results();
  show_synthesis_results();
}

}  // namespace user
