// A flat netlist, from the BLIF that Yosys writes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "fpga/synthesis/cells.h"

namespace dtrans::synthesis {

/// An index of `Netlist::names`.
using Net = std::uint32_t;

struct Cell {
  const CellKind* kind = nullptr;
  std::vector<Net> from;  ///< What passes through it within a cycle.
  std::vector<Net> to;
  std::vector<Net> others;  ///< Its other pins.
  Net held = 0;             ///< A flip-flop's output.
};

class Netlist {
 public:
  static constexpr Net kConstant = 0;

  /// Where it has a box for one of `units`, it takes a copy of that.
  explicit Netlist(const std::filesystem::path& blif,
                   const std::map<std::string, Netlist, std::less<>>& units = {});

  std::vector<Cell> cells;
  std::vector<std::string> names;
  std::map<std::string, Net, std::less<>> ports;  ///< A bit each.

 private:
  class Reader;
};

}  // namespace dtrans::synthesis
