#include "fpga/synthesis/nextpnr.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/json.h"
#include "base/support/process.h"
#include "base/support/replacement.h"
#include "base/support/temporary_folder.h"
#include "base/support/utf8.h"

namespace dtrans::synthesis {
namespace {

namespace fs = std::filesystem;

void report_phase(const fs::path& log, const Monitor& monitor) {
  constexpr std::array<std::string_view, 4> kPhases = {"Device utilisation", "HeAP Placer Time",
                                                       "SA placement time", "Routing complete"};
  const File file(log);
  const std::string text = file.read_string_at(0, file.size());
  const auto done = std::ranges::count_if(
      kPhases, [&](std::string_view phase) { return text.find(phase) != std::string::npos; });
  report(monitor, {"placing and routing", static_cast<std::uint64_t>(done), kPhases.size(),
                   Progress::Unit::steps});
}

void run(const Tool& nextpnr, const fs::path& netlist, std::vector<std::string> command,
         const fs::path& result, const Monitor& monitor) {
  notify(monitor, "running nextpnr, which takes ten minutes or more; later runs reuse its result");
  const TemporaryFolder folder(result.parent_path());
  const fs::path log = fs::path(result).replace_extension(".log");
  write_atomically(log, "");
  // Built for WebAssembly, nextpnr may see only its own folder.
  fs::copy_file(netlist, folder.path() / "netlist.json");
  command.insert(command.begin(), {nextpnr.program, "--json", "netlist.json", "--report",
                                   "report.json", "--timing-allow-fail"});
  if (!run_process(command, folder.path(), log, monitor, [&] { report_phase(log, monitor); }))
    fail(ErrorKind::device, "nextpnr failed; {} says why", quote_path(log));
  rename_file(folder.path() / "report.json", result);
}

Routing read_report(const fs::path& file) {
  const Json report = Json::read(file);
  const auto clocks = report["fmax"].members();
  if (clocks.size() != 1) report["fmax"].reject("should hold one clock");
  Routing routing;
  routing.fmax_mhz = clocks[0].second["achieved"].number(0, 1e4);
  for (const Json& critical : report["critical_paths"].elements()) {
    if (critical["from"].string() != critical["to"].string()) continue;  // From or to a pin.
    for (const Json& step : critical["path"].elements()) {
      if (!step.has("net")) continue;
      if (routing.from.empty()) routing.from = step["net"].string();
      if (!step["net"].string().starts_with('$')) routing.to = step["net"].string();
    }
  }
  return routing;
}

}  // namespace

std::vector<std::string> routing_options(const std::string& part, double clock_mhz) {
  for (const int size : {12, 25, 45, 85}) {
    for (const int speed : {6, 7, 8}) {
      for (const int balls : {256, 381, 554, 756}) {
        if (!part.starts_with(fmt::format("LFE5U-{}F-{}BG{}", size, speed, balls))) continue;
        return {fmt::format("--{}k", size), fmt::format("--speed={}", speed),
                fmt::format("--package=CABGA{}", balls), fmt::format("--freq={}", clock_mhz),
                "--seed=1"};
      }
    }
  }
  fail(ErrorKind::unsupported, "fpga.part must be an ECP5 such as LFE5U-85F-8BG381C, not {}",
       quote(part));
}

Routing route(const Tool& nextpnr, const fs::path& netlist, const std::vector<std::string>& options,
              const Monitor& monitor) {
  const fs::path result =
      cache_entry(nextpnr, {{netlist.filename(), fmt::format("{}", fmt::join(options, " "))}})
          .replace_extension(".json");
  if (!path_exists(result)) run(nextpnr, netlist, options, result, monitor);
  Routing routing = read_report(result);
  routing.tool = nextpnr.version;
  return routing;
}

}  // namespace dtrans::synthesis
