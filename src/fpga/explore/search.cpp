#include "fpga/explore/search.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <thread>
#include <utility>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/thread_pool.h"
#include "base/support/utf8.h"
#include "fpga/synthesis/resource_model.h"

namespace dtrans::design {
namespace {

using backend::Hardware;

constexpr double kAsFast = 1.01;

// A board has no more ports than its file uses.
std::vector<SweepAxis> usual_axes(const Hardware& start) {
  const auto doubling = [](const char* key, std::size_t first, std::size_t last) {
    SweepAxis axis{key, {}};
    for (std::size_t value = first; value < last; value *= 2)
      axis.values.push_back(std::to_string(value));
    axis.values.push_back(std::to_string(last));
    return axis;
  };
  return {doubling("core.lanes", std::max<std::size_t>(start.lanes / 4, 2), start.lanes),
          doubling("core.token_rows", 2, 16), doubling("core.tile_tokens", 4, 128),
          doubling("core.queue_bytes", start.queue_bytes / 2, start.queue_bytes * 2)};
}

std::vector<Design> sweep(std::span<const SweepAxis> axes) {
  std::vector<Design> designs(1);
  for (const SweepAxis& axis : axes) {
    if (axis.values.empty() || std::ranges::count(axes, axis.key, &SweepAxis::key) > 1)
      fail(ErrorKind::invalid_argument, "{} must be swept once, over one value or more",
           quote(axis.key));
    if (designs.size() * axis.values.size() > kMostDesigns)
      fail(ErrorKind::limit, "the axes make more designs than the limit of {}", kMostDesigns);
    for (const Design& design : std::exchange(designs, {})) {
      for (const std::string& value : axis.values)
        designs.emplace_back(design).values.push_back(value);
    }
  }
  return designs;
}

// On the usual axes, what depends on the lanes and the token rows follows them.
Hardware vary(const Hardware& start, std::span<const SweepAxis> axes, bool are_usual,
              const Design& design) {
  HardwareSettings settings;
  for (std::size_t index = 0; index < axes.size(); ++index)
    settings[axes[index].key] = design.values[index];
  if (!are_usual) return backend::with_settings(start, settings);
  const auto value = [&](std::size_t axis) {
    return parse_number<std::size_t>(design.values[axis]).value_or(0);
  };
  if (start.epilogue_width > value(0) && start.lanes > value(0))
    settings["core.epilogue_width"] = std::to_string(std::bit_ceil(value(0)));
  if (start.double_int4 && value(1) < 4) settings["units.double_int4"] = "false";
  if (start.double_attention && value(1) < 4) settings["units.double_attention"] = "false";
  settings["name"] = fmt::format("l{}-r{}-t{}-q{}", value(0), value(1), value(2), value(3) >> 10);
  return backend::with_settings(start, settings);
}

std::vector<double> shares_of(const Resources& used, const Resources& room) {
  std::vector<double> shares;
  for (const auto kind : kResourceKinds) {
    if (used.*kind > 0 || room.*kind > 0)
      shares.push_back(static_cast<double>(used.*kind) /
                       std::max(1e-9, static_cast<double>(room.*kind)));
  }
  return shares;
}

// Throws if the design does not fit the FPGA.
void measure_area(const Hardware& hardware, double most_share, Design& design) {
  const backend::Fpga& fpga = fpga_of(hardware);
  design.resources = total_of(synthesis::model_resources(hardware, fpga));
  const std::vector<double> shares = shares_of(design.resources, fpga.resources);
  for (const double share : shares) design.area += share / static_cast<double>(shares.size());
  if (const std::string shortage = design.resources.shortage_in(fpga.resources - fpga.reserved);
      !shortage.empty())
    fail(ErrorKind::limit, "it needs {}", shortage);
  if (const double largest = std::ranges::max(shares); largest > most_share)
    fail(ErrorKind::limit, "it takes {:.0f}% of a resource", 100 * largest);
}

// Throws if a model does not fit the design.
void measure_time(const Hardware& hardware, std::span<const Task> tasks, Design& design) {
  const double weight = 1 / static_cast<double>(tasks.size());
  Range energy{1, 1};
  design.latency_ms = 1;
  for (const Task& task : tasks) {
    EstimateOptions quickly = task.options;
    quickly.fewest_passes = 2;
    quickly.load.threads = 1;
    const Estimate found = estimate_on(hardware, task.program, {}, quickly);
    const Range own = found.energy_mj().value_or(Range());
    design.latency_ms *= std::pow(found.latency_ms(), weight);
    energy = {energy.low * std::pow(own.low, weight), energy.high * std::pow(own.high, weight)};
    design.workloads.push_back(found.report().end_to_end());
  }
  if (hardware.energy) design.energy_mj = energy;
}

void evaluate(const Hardware& start, std::span<const Task> tasks, const Exploration& exploration,
              bool has_usual_axes, Design& design) {
  try {
    const Hardware hardware = vary(start, exploration.axes, has_usual_axes, design);
    std::tie(design.lanes, design.token_rows, design.tile_tokens, design.queue_bytes) =
        std::tie(hardware.lanes, hardware.token_rows, hardware.tile_tokens, hardware.queue_bytes);
    measure_area(hardware, exploration.most_share, design);
    measure_time(hardware, tasks, design);
    design.hardware_file = hardware.text;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled || error.kind() == ErrorKind::device) throw;
    design.refusal = error.what();
  }
}

bool beats(const Design& one, const Design& other) {
  const auto costs = [](const Design& it) {
    return std::array{it.latency_ms, it.area, it.energy_mj.value_or(Range()).middle()};
  };
  return costs(one) != costs(other) &&
         std::ranges::equal(costs(one), costs(other), std::less_equal());
}

void rank(Exploration& exploration) {
  std::vector<Design>& designs = exploration.designs;
  std::ranges::sort(designs, {}, [](const Design& it) {
    return std::tie(it.latency_ms, it.area, it.hardware_file);
  });
  for (std::size_t index = 0; index < designs.size(); ++index) {
    Design& design = designs[index];
    design.is_on_front =
        std::ranges::none_of(designs, [&](const Design& rival) { return beats(rival, design); });
    if (design.latency_ms <= kAsFast * designs[0].latency_ms &&
        design.area < designs[exploration.chosen].area)
      exploration.chosen = index;
  }
}

}  // namespace

const backend::Fpga& fpga_of(const Hardware& hardware) {
  if (!hardware.fpga) {
    fail(ErrorKind::bad_input, "hardware {} has no [fpga] table, so its resources are unknown",
         quote(hardware.name));
  }
  return *hardware.fpga;
}

Exploration search(const Hardware& start, std::span<const Task> tasks,
                   const ExploreOptions& asked) {
  const EstimateOptions& options = tasks[0].options;
  const std::vector<SweepAxis> axes = asked.axes.empty() ? usual_axes(start) : asked.axes;
  Exploration result{{}, asked.most_share, sweep(axes), 0, axes};
  result.start = estimate_on(start, tasks[0].program, tasks[0].model, options);
  for (const Task& it : tasks)
    result.workloads.push_back({it.model, it.options.prompt_tokens, it.options.new_tokens});
  std::atomic<std::size_t> done = 0;
  const std::thread::id caller = std::this_thread::get_id();
  const std::size_t count = result.designs.size();
  ThreadPool(options.load.threads).for_each(count, [&](std::size_t index) {
    evaluate(start, tasks, result, asked.axes.empty(), result.designs[index]);
    const std::size_t so_far = done++;
    if (std::this_thread::get_id() == caller)
      report(options.load.monitor, {"exploring", so_far, count, Progress::Unit::steps});
  });
  report(options.load.monitor, {"exploring", count, count, Progress::Unit::steps});

  for (Design& it : std::exchange(result.designs, {}))
    (it.refusal.empty() ? result.designs : result.refused).push_back(std::move(it));
  if (result.designs.empty()) {
    fail(ErrorKind::limit,
         "none of {} designs holds the model within {:.0f}% of each resource of {}; of the first, "
         "{}",
         count, 100 * asked.most_share, quote(start.name), result.refused[0].refusal);
  }
  rank(result);
  return result;
}

}  // namespace dtrans::design
