#include <fmt/core.h>

#include "cli/accelerator_report.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

std::string describe_bound(const Phase& phase, const Estimate& whole) {
  const Bound bound = phase.bound();
  if (bound == Bound::memory) {
    return fmt::format("memory, at {:.1f}% of {:.4g} GB/s, and {:.1f}% of the memory's own peak",
                       100 * phase.memory_share, whole.bytes_per_cycle * whole.clock_mhz / 1e3,
                       100 * phase.memory_peak_share);
  }
  if (bound == Bound::array) {
    return fmt::format("the array, at {:.1f}% of {} multiply-adds a cycle", 100 * phase.array_share,
                       whole.multiply_adds_per_cycle);
  }
  return fmt::format("the epilogue, in {:.1f}% of the cycles", 100 * phase.share_held_by(bound));
}

std::string text_of(std::string_view name, const Phase& phase, const Estimate& whole) {
  if (phase.cycles.total == 0) return {};
  return fmt::format("{}    bound   by {}\n", phase_lines(name, phase.cycles, whole.clock_mhz),
                     describe_bound(phase, whole));
}

std::string text_of(const Estimate& it) {
  const EstimateOptions& options = it.options;
  std::string text = fmt::format("Modelled: {} on {} at {} MHz, {} prompt tokens and {} new\n\n",
                                 name_of(it.dtype), it.hardware, it.clock_mhz,
                                 options.prompt_tokens, options.new_tokens);
  const auto add = [&](std::string_view label, const std::string& figure) {
    text += fmt::format("  {:13}{}\n", label, figure);
  };
  const EndToEnd whole = it.report().end_to_end();
  const auto add_both = [&](std::string_view label, double with_host, double alone,
                            const char* unit) {
    add(label, fmt::format("{:.3f} {} with the host, and {:.3f} for the core alone", with_host,
                           unit, alone));
  };
  add_both("latency", whole.latency_ms, it.latency_ms(), "ms");
  add_both("first token", whole.first_token_ms, it.first_token_ms(), "ms");
  if (options.new_tokens > 1)
    add_both("generation", whole.decode_tokens_per_second, it.decode_tokens_per_second(),
             "tokens a second");
  add("host", describe(whole.host));
  if (options.cards > 1 || options.together > 1) {
    add("throughput",
        fmt::format("{:.1f} new tokens a second with their prompts, at batch size {}, "
                    "while every card of {} is kept busy; without the host",
                    it.throughput(), options.together, options.cards));
  }
  add("memory", fmt::format("{:.1f} MB moved", it.memory_bytes() / 1e6));
  const std::optional<Range> energy = it.end_to_end_energy_mj();
  add("energy",
      energy
          ? fmt::format("{:.1f} to {:.1f} mJ, at {:.1f} to {:.1f} W, with the waits for the host",
                        energy->low, energy->high, energy->low / whole.latency_ms,
                        energy->high / whole.latency_ms)
          : "unknown: the hardware file has no [energy] table");
  if (const Resources used = it.resources(); !it.units.empty()) {
    add("area", fmt::format("{} LUTs, {} registers, {} DSPs, {} block RAMs, {} URAMs: it {}",
                            used.lut, used.ff, used.dsp, used.bram, used.uram,
                            describe_fit(used, it.available - it.reserved)));
  }
  text += "\n" + text_of("prefill", it.prefill, it) + text_of("decode", it.decode, it);
  if (options.acceptance) text += "\nThe time to make the drafts is not counted.\n";
  if (options.accelerator.without.contains(Mechanism::fusion))
    text += "\nThe core cannot run without fusion, so no simulation has checked these figures.\n";
  return text;
}

void add_fleet(const Estimate& replica, const FleetOptions& options, JsonObject& fields,
               std::string& text) {
  const FleetEstimate it = estimate_fleet(replica, options);
  fields["fleets"].push_back({{"cards", options.cards},
                              {"interruptions_per_day", it.interruptions_per_day},
                              {"lost_seconds", it.lost_seconds},
                              {"effective_time_as_one_job", it.as_one_job},
                              {"effective_time_as_replicas", it.as_replicas},
                              {"most_lost_seconds", it.most_lost_seconds}});
  text += fmt::format(
      "\nModelled: {} cards that fail as Llama 3's GPUs did, {:.3g} times a day, for {:.1f} s "
      "each\n"
      "  as one job   {:.3f}% effective, and 99% if each took {:.0f} s\n"
      "  as replicas  {:.5f}% effective\n",
      options.cards, it.interruptions_per_day, it.lost_seconds, 100 * it.as_one_job,
      it.most_lost_seconds, 100 * it.as_replicas);
}

}  // namespace

int estimate(const Arguments& arguments) {
  const EstimateOptions options = estimate_options(arguments);
  remark_on_idle_sampling(options.sampling);
  const Estimate result = dtrans::estimate(arguments.model, options);
  JsonObject fields = to_json(result);
  std::string text = text_of(result);
  FleetOptions fleet = arguments.fleet;
  for (const std::size_t cards : arguments.fleets) {
    fleet.cards = cards;
    add_fleet(result, fleet, fields, text);
  }
  if (!arguments.trace.empty())
    write_trace(estimate_trace(arguments.model, options), arguments.trace);
  if (!arguments.report.empty()) write_report(arguments.model, options, arguments.report);
  write_either(arguments, fields, text);
  const Resources room = result.available - result.reserved;
  if (arguments.json && !result.resources().fit_in(room))
    write_notice("the core " + describe_fit(result.resources(), room));
  return kExitDone;
}

}  // namespace dtrans::cli
