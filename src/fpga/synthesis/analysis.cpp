#include "fpga/synthesis/analysis.h"

#include <algorithm>
#include <utility>

#include "base/support/counting.h"

namespace dtrans::synthesis {
namespace {

using Role = CellKind::Role;

// The most levels from any register to each net.
class Depths {
 public:
  explicit Depths(const Netlist& netlist) : nets_(netlist.names.size()) {
    for (const Cell& cell : netlist.cells) {
      for (const Net net : cell.to) nets_[net].driver = &cell;
    }
  }

  std::size_t of(Net net) {
    Entry& entry = nets_[net];
    if (entry.driver == nullptr || std::exchange(entry.is_visited, true)) return entry.levels;
    for (const Net source : entry.driver->from) {
      if (entry.source == Netlist::kConstant || of(source) > of(entry.source))
        entry.source = source;
    }
    return entry.levels = of(entry.source) + (entry.driver->kind->is_level() ? 1 : 0);
  }

  /// Adds the cells before `net` to `path`, and returns the net that they start from.
  Net trace(Net net, LogicPath& path) const {
    for (; nets_[net].driver != nullptr; net = nets_[net].source) {
      const std::string_view name = nets_[net].driver->kind->name;
      if (nets_[net].driver->kind->is_level() || path.cells.empty() || path.cells.front() != name)
        path.cells.emplace(path.cells.begin(), name);
    }
    return net;
  }

 private:
  struct Entry {
    const Cell* driver = nullptr;
    Net source = Netlist::kConstant;
    std::size_t levels = 0;
    bool is_visited = false;
  };
  std::vector<Entry> nets_;
};

// Yosys starts the names that it makes up with a dollar.
std::string name_near(const Netlist& netlist, Net net) {
  if (!netlist.names[net].starts_with('$')) return netlist.names[net];
  const auto is_net = [net](Net each) { return each == net; };
  for (const Cell& cell : netlist.cells) {
    if (std::ranges::none_of(cell.others, is_net)) continue;
    for (const Net pin : cell.held == Netlist::kConstant ? cell.others : std::vector{cell.held}) {
      if (!netlist.names[pin].starts_with('$') && !netlist.names[pin].starts_with("clk"))
        return (pin == cell.held ? "" : "beside ") + netlist.names[pin];
    }
  }
  return "an unnamed net";
}

}  // namespace

Resources resources_of(const Netlist& netlist) {
  std::map<Role, std::size_t> counts;
  std::size_t luts = 0;
  for (const Cell& cell : netlist.cells) {
    ++counts[cell.kind->role];
    luts += cell.kind->luts;
  }
  return {luts, counts[Role::flip_flop], counts[Role::multiplier],
          counts[Role::bram] + divide_up(counts[Role::half_bram], 2), counts[Role::uram]};
}

std::size_t memory_luts_of(const Netlist& netlist) {
  std::size_t luts = 0;
  for (const Cell& cell : netlist.cells)
    luts += cell.kind->role == Role::memory ? cell.kind->luts : 0;
  return luts;
}

LogicPath deepest_path_of(const Netlist& netlist) {
  Depths depths(netlist);
  Net end = Netlist::kConstant;
  for (const Cell& cell : netlist.cells) {
    for (const Net net : cell.others) end = depths.of(net) > depths.of(end) ? net : end;
  }
  for (const auto& [name, net] : netlist.ports) end = depths.of(net) > depths.of(end) ? net : end;

  LogicPath path;
  if (end == Netlist::kConstant) return path;
  path.levels = depths.of(end);
  path.from = name_near(netlist, depths.trace(end, path));
  path.to = name_near(netlist, end);
  return path;
}

FanOut largest_fan_out_of(const Netlist& netlist) {
  std::vector<std::size_t> pins(netlist.names.size());
  for (const Cell& cell : netlist.cells) {
    for (const std::vector<Net>* const nets : {&cell.from, &cell.to, &cell.others}) {
      for (const Net net : *nets) ++pins[net];
    }
  }
  for (const auto& [name, net] : netlist.ports) {
    // An input's driver is outside, and so is an output's load.
    pins[net] = name.starts_with("clk") ? 0 : pins[net] + 1;
  }
  pins[Netlist::kConstant] = 1;
  const auto most = std::ranges::max_element(pins);
  return {name_near(netlist, static_cast<Net>(most - pins.begin())), *most - 1};
}

}  // namespace dtrans::synthesis
