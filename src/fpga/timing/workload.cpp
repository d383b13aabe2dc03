#include "fpga/timing/workload.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/support/fail.h"
#include "base/support/thread_pool.h"
#include "engine/pipeline.h"
#include "engine/sampler.h"
#include "fpga/timing/counting.h"
#include "fpga/timing/host_work.h"
#include "fpga/timing/pass.h"

namespace dtrans::timing {
namespace {

using backend::Target;
using Rows = std::vector<engine::Row>;

// The most work to simulate for a phase, as `work_of` counts it. It takes about a tenth of a
// second.
constexpr double kMostWork = 3e6;
constexpr double kNoLimit = std::numeric_limits<double>::infinity();

Pass pass_of(const Target& target, const Rows& rows, const backend::Schedule& schedule) {
  const bool is_kept = rows.size() == 1 && (rows[0].wants_logits() || !target.program.has_head);
  Pass pass{schedule.instructions,
            {},
            is_kept ? target.kept_line(target.output_sink(rows)) : target.map.program};
  for (const engine::Row& row : rows)
    pass.rows.push_back({row.position, target.cache_lines_of(row)});
  return pass;
}

std::vector<Pass> passes_of(Ring ring, const Rows& rows) {
  std::vector<Pass> passes;
  for (const Target& target : ring)
    passes.push_back(pass_of(target, rows, backend::schedule(target, rows)));
  return passes;
}

// Passes that differ only in their positions.
struct Series {
  std::size_t count = 0;
  std::function<Rows(std::size_t index)> rows_of;
};

engine::Row drawing(const Target& target, const EstimateOptions& options, const engine::Row& row) {
  const std::size_t vocabulary = target.program.vocabulary;
  return engine::wanting(row,
                         options.computes_digest || engine::has_penalties(options.sampling)
                             ? vocabulary
                             : engine::candidates_for(options.sampling, vocabulary),
                         vocabulary);
}

// The prompt's passes, cut as the Engine cuts them.
Series prompt_passes(const Target& target, const EstimateOptions& options) {
  const std::size_t tokens = options.prompt_tokens;
  const std::size_t stages =
      options.together == 1 ? options.cards / options.accelerator.tensor_cards : 1;
  const std::size_t length =
      engine::tile_rows(tokens, stages, target.pass_rows(), target.free_rows());
  return {divide_up(tokens, length), [=, &target, &options](std::size_t index) {
            Rows rows;
            for (std::size_t at = index * length; at < std::min(tokens, (index + 1) * length); ++at)
              rows.push_back({.position = at});
            if (rows.back().position + 1 == tokens)
              rows.back() = drawing(target, options, rows.back());
            return rows;
          }};
}

std::size_t draft_tokens(const Target& target, const EstimateOptions& options) {
  if (!options.acceptance) return 0;
  const std::size_t free = std::max<std::size_t>(target.free_rows() / options.together, 2) - 1;
  const std::size_t most = target.pass_rows() / options.together - 1;
  return std::min({options.draft_tokens > 0 ? options.draft_tokens : free, most,
                   target.program.has_state() ? backend::kMaxRollback : most});
}

Series generation_passes(const Target& target, const EstimateOptions& options) {
  const std::size_t drafted = draft_tokens(target, options);
  const double gained = 1 + options.acceptance.value_or(0) * static_cast<double>(drafted);
  const std::size_t end = options.prompt_tokens + options.new_tokens - 1;
  // A quotient that is whole but for rounding must not add a pass with no rows.
  const double passes = std::ceil(static_cast<double>(options.new_tokens - 1) / gained - 1e-6);
  return {static_cast<std::size_t>(passes), [=, &target, &options](std::size_t index) {
            const std::size_t first = options.prompt_tokens +
                                      static_cast<std::size_t>(static_cast<double>(index) * gained);
            Rows rows;
            for (std::size_t slot = 0; slot < options.together; ++slot) {
              for (std::size_t at = first; at < std::min(first + 1 + drafted, end); ++at)
                rows.push_back(drawing(target, options, {slot, at}));
            }
            return rows;
          }};
}

// Where there are too many to time, the middle one of each equal run stands for it.
PhaseTiming time_series(Ring ring, const Series& series, const EstimateOptions& options,
                        double most_work) {
  const Target& target = ring.front();
  const auto passes_at = [&](std::size_t index) { return passes_of(ring, series.rows_of(index)); };
  PhaseTiming phase;
  if (series.count == 0) return phase;
  std::size_t samples = series.count;
  if (options.is_exhaustive) {
    most_work = kNoLimit;
  } else {
    most_work *= static_cast<double>(options.fewest_passes) /
                 static_cast<double>(EstimateOptions().fewest_passes);
    const double affordable = most_work / work_of(target.hardware, passes_at(series.count / 2)[0]) /
                              static_cast<double>(ring.size());
    samples = std::min(samples, std::max({options.fewest_passes,
                                          static_cast<std::size_t>(affordable), std::size_t{1}}));
  }

  std::vector<PhaseTiming> sampled(samples);
  ThreadPool(samples == 1 ? 1 : options.load.threads).for_each(samples, [&](std::size_t sample) {
    throw_if_cancelled(options.load.monitor);
    const std::vector<Pass> passes = passes_at((2 * sample + 1) * series.count / (2 * samples));
    const PassTiming timed =
        time_pass(target.hardware, passes, most_work / static_cast<double>(samples));
    PhaseTiming& one = sampled[sample];
    one = {timed.tally, {}, timed.unit_spans.empty() || samples < series.count};
    for (const Pass& pass : passes) one.events.add(count_events(target.hardware, pass));
    if (target.without.contains(Mechanism::fusion))
      add_unfused(target.hardware, passes[0], one.tally, one.events);
  });
  for (const PhaseTiming& one : sampled)
    phase.add(one, static_cast<double>(series.count) / static_cast<double>(samples));
  return phase;
}

// The core's cycles alone.
WorkloadTiming time_prefill(Ring ring, const EstimateOptions& options) {
  // The last pass is unlike the others: it has the head, and may be shorter.
  const Series prompt = prompt_passes(ring.front(), options);
  // Each slot's KV cache falls differently on the memory's rows.
  const auto in_every_slot = [&](std::size_t first, std::size_t passes) {
    return Series{passes * options.together, [&, first](std::size_t index) {
                    Rows rows = prompt.rows_of(first + index / options.together);
                    for (engine::Row& row : rows) row.slot = index % options.together;
                    return rows;
                  }};
  };
  const double work = kMostWork * std::min(static_cast<double>(options.together), 4.0);
  PhaseTiming all = time_series(ring, in_every_slot(0, prompt.count - 1), options, work);
  const PhaseTiming last = time_series(ring, in_every_slot(prompt.count - 1, 1), options, work / 2);
  all.add(last);
  return {all, {}, prompt.count, last.tally.total};
}

void add_host_work(const Target& target, const EstimateOptions& options, WorkloadTiming& timed) {
  const Series prompt = prompt_passes(target, options);
  const Series steps = generation_passes(target, options);
  HostModel host(target);
  for (std::size_t slot = 0; slot < options.together; ++slot) {
    for (std::size_t index = 0; index < prompt.count; ++index) {
      Rows rows = prompt.rows_of(index);
      for (engine::Row& row : rows) row.slot = slot;
      timed.prefill.host.add(host.run(rows));
    }
  }
  for (std::size_t index = 0; index < steps.count; ++index)
    timed.decode.host.add(host.run(steps.rows_of(index)));
}

}  // namespace

void PhaseTiming::add(const PhaseTiming& more, double times) {
  tally.add(more.tally, times);
  events.add(more.events, times);
  is_sampled |= more.is_sampled;
  host.add(more.host, std::llround(times));
}

WorkloadTiming time_workload(Ring ring, const EstimateOptions& options) {
  WorkloadTiming timed = time_prefill(ring, options);
  timed.decode = time_series(ring, generation_passes(ring.front(), options), options, kMostWork);
  for (const Target& target : ring) add_host_work(target, options, timed);
  timed.decode.host.add(counter_reads(ring.front().hardware.host,
                                      timed.prefill.tally.total + timed.decode.tally.total));
  return timed;
}

Trace trace_workload(Ring ring, const EstimateOptions& options, std::size_t passes) {
  const Target& target = ring.front();
  Trace trace{target.hardware.name, "model", target.hardware.clock_mhz, {}};
  std::uint64_t elapsed = 0;
  const auto add = [&](const Series& series, std::size_t first_pass) {
    for (std::size_t index = 0; index < std::min(series.count, passes); ++index) {
      throw_if_cancelled(options.load.monitor);
      const Rows rows = series.rows_of(index);
      const backend::Schedule schedule = backend::schedule(target, rows);
      const PassTiming timed = time_pass(target.hardware, passes_of(ring, rows), kNoLimit);
      add_spans(target.program, schedule, timed.unit_spans, first_pass + index, elapsed, trace);
      elapsed += std::llround(timed.tally.total);
    }
  };
  const Series prompt = prompt_passes(target, options);
  add(prompt, 0);
  if (prompt.count > passes || options.together > 1)
    elapsed = std::llround(time_prefill(ring, options).prefill.tally.total);
  add(generation_passes(target, options), prompt.count);
  return trace;
}

}  // namespace dtrans::timing
