#include "fpga/explore/estimate.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "compiler/ir/describe.h"
#include "compiler/ir/stages.h"
#include "engine/pipeline.h"
#include "engine/sampler.h"
#include "fpga/synthesis/resource_model.h"
#include "fpga/timing/counting.h"
#include "fpga/timing/workload.h"

namespace dtrans::design {
namespace {

using compiler::Program;

// What follows from a phase's cycles and events.
void derive_figures(const backend::Hardware& hardware, const Estimate& whole, Phase& phase) {
  const auto cycles = static_cast<double>(phase.cycles.total);
  const double hertz = whole.clock_mhz * 1e6;
  if (hardware.energy) {
    // The other stages' cards idle while one works.
    const auto cards = static_cast<double>(whole.options.cards);
    const double clocks = static_cast<double>(whole.resources().ff) * hertz;
    const double working = (cycles - static_cast<double>(phase.cycles.overlapped)) / hertz;
    const double waiting =
        cycles / hertz + phase.cycles.host.seconds - phase.cycles.overlapped_seconds - working;
    phase.energy_mj = timing::energy_mj(*hardware.energy, phase.events, cards * working, clocks);
    phase.waiting_mj =
        timing::energy_mj(*hardware.energy, {}, cards * std::max(waiting, 0.0), clocks);
  }
  if (cycles == 0) return;
  const backend::Memory& memory = hardware.memory;
  const double card_cycles = cycles * static_cast<double>(whole.options.accelerator.tensor_cards);
  const double bytes_per_cycle = phase.events.memory_bytes() / card_cycles;
  phase.memory_share = bytes_per_cycle / whole.bytes_per_cycle;
  phase.memory_peak_share = bytes_per_cycle * hertz / 1e9 /
                            (static_cast<double>(memory.channels) * memory.channel_gb_per_second);
  phase.array_share = phase.events.multiply_adds / card_cycles / whole.multiply_adds_per_cycle;
}

Phase phase_of(const timing::PhaseTiming& timed, const EstimateOptions& options) {
  Phase phase{timed.tally.rounded(), timed.events, std::nullopt};
  phase.cycles.host = timed.host;
  phase.events.epilogue_cycles /= static_cast<double>(options.accelerator.tensor_cards);
  return phase;
}

// Only a prompt that has the cards to itself goes through them all at once.
void add_overlap(std::span<const timing::WorkloadTiming> stages, double hertz, Cycles& prefill) {
  const auto tiles = static_cast<double>(stages[0].tiles);
  std::vector<engine::StageTime> cycles;
  std::vector<engine::StageTime> seconds;
  for (const timing::WorkloadTiming& it : stages) {
    const double host = it.prefill.host.seconds;
    cycles.push_back({it.prefill.tally.total, it.last_tile_cycles});
    seconds.push_back(
        {it.prefill.tally.total / hertz + host, it.last_tile_cycles / hertz + host / tiles});
  }
  prefill.overlapped = std::llround(engine::overlap_of(cycles, tiles));
  prefill.overlapped_seconds = engine::overlap_of(seconds, tiles);
}

// One stage of a pipeline, on its card or its ring of cards.
class Stage {
 public:
  Stage(const backend::Hardware& hardware, const Program& program, const EstimateOptions& options)
      : maps_(backend::map_ring(program, hardware, options.accelerator.tensor_cards,
                                {.slots = options.together})) {
    for (const backend::MemoryMap& map : maps_)
      targets_.push_back({program, hardware, map, options.accelerator.without});
  }

  [[nodiscard]] timing::Ring ring() const { return targets_; }

  [[nodiscard]] std::size_t card_weight_bytes() const {
    const backend::Target& first = targets_[0];
    if (targets_.size() == 1) return first.program.weight_bytes();
    return first.map.lowered.weight_lines * backend::kLineBytes * first.hardware.lanes;
  }

 private:
  std::vector<backend::MemoryMap> maps_;
  std::vector<backend::Target> targets_;
};

std::vector<Program> stages_of(const Program& program, const EstimateOptions& options) {
  return compiler::split_into_stages(
      program, compiler::count_stages(options.cards, options.accelerator.tensor_cards));
}

// Most stages of a long pipeline are alike, and so take equally long.
std::string shape_of(const Program& stage) {
  std::string shape = stage.takes_tokens ? "tokens\n" : "";
  for (const compiler::Operation& it : stage.operations)
    shape += compiler::describe(stage, it) + "\n";
  return shape;
}

}  // namespace

void require_lengths(const Program& program, const EstimateOptions& options) {
  engine::require_valid(options.sampling);
  if (const double share = options.acceptance.value_or(0);
      std::isnan(share) || share < 0 || share > 1)
    fail(ErrorKind::invalid_argument, "the acceptance must be from 0 to 1, not {}", share);
  if (options.prompt_tokens == 0 || options.new_tokens == 0) {
    fail(ErrorKind::invalid_argument,
         "an estimate needs at least 1 prompt token and 1 new one, not {} and {}",
         options.prompt_tokens, options.new_tokens);
  }
  if (options.prompt_tokens > program.context ||
      options.new_tokens - 1 > program.context - options.prompt_tokens) {
    fail(ErrorKind::limit,
         "{} prompt tokens and {} new ones need {} positions, but the context holds {}",
         options.prompt_tokens, options.new_tokens, options.prompt_tokens + options.new_tokens - 1,
         program.context);
  }
}

Trace trace_on(const backend::Hardware& hardware, const Program& program,
               const EstimateOptions& options, std::size_t passes) {
  const Program first = stages_of(program, options).front();
  return timing::trace_workload(Stage(hardware, first, options).ring(), options, passes);
}

Estimate estimate_on(const backend::Hardware& hardware, const Program& program,
                     const std::string& model, const EstimateOptions& options) {
  Estimate result;
  result.model = model;
  result.options = options;
  result.dtype = program.dtype;
  result.hardware = hardware.name;
  result.clock_mhz = hardware.clock_mhz;
  result.bytes_per_cycle = timing::bytes_per_cycle(hardware);
  result.multiply_adds_per_cycle = static_cast<double>(hardware.multiply_adds());
  if (hardware.fpga) {
    result.units = synthesis::model_resources(hardware, *hardware.fpga);
    result.available = hardware.fpga->resources;
    result.reserved = hardware.fpga->reserved;
  }

  timing::PhaseTiming prefill;
  timing::PhaseTiming decode;
  std::map<std::string, timing::WorkloadTiming> timed;
  std::vector<timing::WorkloadTiming> stages;
  for (const Program& stage : stages_of(program, options)) {
    const Stage placed(hardware, stage, options);
    const backend::Target& target = placed.ring().front();
    if (options.together == 0 || options.together > target.pass_rows()) {
      fail(ErrorKind::invalid_argument, "a pass on hardware {} takes 1 to {} requests, not {}",
           quote(hardware.name), target.pass_rows(), options.together);
    }
    result.card_weight_bytes = std::max(result.card_weight_bytes, placed.card_weight_bytes());
    const double before = prefill.tally.total + decode.tally.total;
    const auto [found, is_new] = timed.try_emplace(shape_of(stage));
    if (is_new) found->second = timing::time_workload(placed.ring(), options);
    stages.push_back(found->second);
    prefill.add(found->second.prefill);
    decode.add(found->second.decode);
    result.busiest_card_cycles =
        std::max<std::uint64_t>(result.busiest_card_cycles,
                                std::llround(prefill.tally.total + decode.tally.total - before));
  }
  result.prefill = phase_of(prefill, options);
  result.decode = phase_of(decode, options);
  if (stages.size() > 1 && options.together == 1)
    add_overlap(stages, hardware.clock_mhz * 1e6, result.prefill.cycles);
  derive_figures(hardware, result, result.prefill);
  derive_figures(hardware, result, result.decode);
  result.is_sampled = prefill.is_sampled || decode.is_sampled;
  return result;
}

void use_counted(backend::Hardware hardware, const AcceleratorReport& counted, Estimate& estimate) {
  estimate.source = counted.source;
  estimate.clock_mhz = hardware.clock_mhz = counted.clock_mhz;
  estimate.bytes_per_cycle = timing::bytes_per_cycle(hardware);
  estimate.prefill.cycles = counted.prefill;
  estimate.decode.cycles = counted.decode;
  derive_figures(hardware, estimate, estimate.prefill);
  derive_figures(hardware, estimate, estimate.decode);
}

page::Study study_on(const backend::Hardware& hardware, const Program& program,
                     const std::string& model, const EstimateOptions& options) {
  page::Study study{estimate_on(hardware, program, model, options),
                    trace_on(hardware, program, options, 1),
                    {},
                    {}};
  EstimateOptions varied = options;
  varied.accelerator.without.clear();
  study.with_all = estimate_on(hardware, program, model, varied);
  for (const Mechanism mechanism :
       {Mechanism::fusion, Mechanism::alternating, Mechanism::overlap, Mechanism::transform}) {
    varied.accelerator.without = {mechanism};
    if (mechanism == Mechanism::transform && options.together > hardware.token_rows) continue;
    study.mechanisms.push_back({mechanism, estimate_on(hardware, program, model, varied)});
  }
  return study;
}

}  // namespace dtrans::design
