#include "fpga/explore/estimate.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "compiler/ir/describe.h"
#include "compiler/ir/stages.h"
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
    // The other cards idle while one works.
    const auto cards = static_cast<double>(whole.options.cards);
    const double clocks = static_cast<double>(whole.resources().ff) * hertz;
    phase.energy_mj =
        timing::energy_mj(*hardware.energy, phase.events, cards * cycles / hertz, clocks);
    phase.waiting_mj =
        timing::energy_mj(*hardware.energy, {}, cards * phase.cycles.host.seconds, clocks);
  }
  if (cycles == 0) return;
  const backend::Memory& memory = hardware.memory;
  const double bytes_per_cycle = phase.events.memory_bytes() / cycles;
  phase.memory_share = bytes_per_cycle / whole.bytes_per_cycle;
  phase.memory_peak_share = bytes_per_cycle * hertz / 1e9 /
                            (static_cast<double>(memory.channels) * memory.channel_gb_per_second);
  phase.array_share = phase.events.multiply_adds / cycles / whole.multiply_adds_per_cycle;
}

Phase phase_of(const timing::PhaseTiming& timed, const backend::Hardware& hardware,
               const Estimate& whole) {
  Phase phase{timed.tally.rounded(), timed.events, std::nullopt};
  phase.cycles.host = timed.host;
  derive_figures(hardware, whole, phase);
  return phase;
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
  const Program first = compiler::share_out(program, options.cards).front();
  const backend::MemoryMap map = backend::map_memory(first, hardware, {.slots = options.together});
  return timing::trace_workload({first, hardware, map, options.accelerator.without}, options,
                                passes);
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
  for (const Program& stage : compiler::share_out(program, options.cards)) {
    const auto map = backend::map_memory(stage, hardware, {.slots = options.together});
    const backend::Target target{stage, hardware, map, options.accelerator.without};
    if (options.together == 0 || options.together > target.pass_rows()) {
      fail(ErrorKind::invalid_argument, "a pass on hardware {} takes 1 to {} requests, not {}",
           quote(hardware.name), target.pass_rows(), options.together);
    }
    result.card_weight_bytes = std::max(result.card_weight_bytes, stage.weight_bytes());
    const double before = prefill.tally.total + decode.tally.total;
    const auto [found, is_new] = timed.try_emplace(shape_of(stage));
    if (is_new) found->second = timing::time_workload(target, options);
    prefill.add(found->second.prefill);
    decode.add(found->second.decode);
    result.busiest_card_cycles =
        std::max<std::uint64_t>(result.busiest_card_cycles,
                                std::llround(prefill.tally.total + decode.tally.total - before));
  }
  result.prefill = phase_of(prefill, hardware, result);
  result.decode = phase_of(decode, hardware, result);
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
