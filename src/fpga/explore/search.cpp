#include "fpga/explore/search.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/support/fail.h"
#include "base/support/thread_pool.h"
#include "base/support/utf8.h"
#include "fpga/synthesis/resource_model.h"

namespace dtrans::design {
namespace {

using backend::Hardware;

constexpr double kAsFast = 1.01;

// Null if a hardware file cannot say it.
std::optional<Hardware> vary(const Hardware& start, const Design& it) {
  const auto text = [](std::size_t value) { return std::to_string(value); };
  const std::string name = fmt::format("\"l{}-r{}-t{}-q{}\"", it.lanes, it.token_rows,
                                       it.tile_tokens, it.queue_bytes >> 10);
  try {
    return backend::parse_hardware(
        backend::edit_hardware(
            start,
            {{"name", name},
             {"core.lanes", text(it.lanes)},
             {"core.token_rows", text(it.token_rows)},
             {"core.tile_tokens", text(it.tile_tokens)},
             {"core.queue_bytes", text(it.queue_bytes)},
             {"core.epilogue_width", text(std::min(start.epilogue_width, it.lanes))},
             {"units.double_int4", start.double_int4 && it.token_rows >= 4 ? "true" : "false"},
             {"memory.channels", text(std::min(start.memory.channels, it.lanes))}}),
        "explored");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    return std::nullopt;
  }
}

// A board has no more ports than its file uses.
std::vector<Design> sweep(const Hardware& start) {
  std::vector<Design> designs;
  for (std::size_t lanes = std::max<std::size_t>(start.lanes / 4, 2); lanes <= start.lanes;
       lanes *= 2) {
    for (const std::size_t rows : {2, 4, 8, 16}) {
      for (std::size_t tile = std::max<std::size_t>(rows, 4); tile <= 128; tile *= 2) {
        for (std::size_t queue = start.queue_bytes / 2; queue <= start.queue_bytes * 2;
             queue *= 2) {
          Design& design = designs.emplace_back();
          std::tie(design.lanes, design.token_rows, design.tile_tokens, design.queue_bytes) =
              std::tie(lanes, rows, tile, queue);
        }
      }
    }
  }
  return designs;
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

// Leaves `hardware_file` empty if the design does not fit the FPGA, or the model does not fit it.
void evaluate(const Hardware& start, const backend::Fpga& fpga, const compiler::Program& program,
              const Exploration& exploration, Design& design) {
  const std::optional<Hardware> hardware = vary(start, design);
  if (!hardware || exploration.start.options.together > design.tile_tokens) return;
  for (const UnitResources& unit : synthesis::model_resources(*hardware, fpga))
    design.resources += unit.each * unit.copies;
  const std::vector<double> shares = shares_of(design.resources, fpga.resources);
  if (std::ranges::max(shares) > exploration.most_share ||
      !design.resources.fit_in(fpga.resources - fpga.reserved))
    return;
  for (const double share : shares) design.area += share / static_cast<double>(shares.size());
  try {
    EstimateOptions quickly = exploration.start.options;
    quickly.fewest_passes = 2;
    quickly.load.threads = 1;
    const Estimate found = estimate_on(*hardware, program, {}, quickly);
    design.latency_ms = found.latency_ms();
    design.energy_mj = found.energy_mj();
    design.hardware_file = hardware->text;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::limit) throw;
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

Exploration search(const Hardware& start, const compiler::Program& program,
                   const std::string& model, const EstimateOptions& options, double most_share) {
  const backend::Fpga& fpga = fpga_of(start);
  Exploration result{estimate_on(start, program, model, options), most_share, sweep(start)};

  std::atomic<std::size_t> done = 0;
  const std::thread::id caller = std::this_thread::get_id();
  const std::size_t count = result.designs.size();
  ThreadPool(options.load.threads).for_each(count, [&](std::size_t index) {
    evaluate(start, fpga, program, result, result.designs[index]);
    const std::size_t so_far = done++;
    if (std::this_thread::get_id() == caller)
      report(options.load.monitor, {"exploring", so_far, count, Progress::Unit::steps});
  });
  report(options.load.monitor, {"exploring", count, count, Progress::Unit::steps});

  std::erase_if(result.designs, [](const Design& it) { return it.hardware_file.empty(); });
  if (result.designs.empty()) {
    fail(ErrorKind::limit,
         "none of {} designs holds the model within {:.0f}% of each resource of {}", count,
         100 * most_share, quote(start.name));
  }
  rank(result);
  return result;
}

}  // namespace dtrans::design
