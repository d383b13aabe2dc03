// What a core costs on its FPGA, according to Yosys and nextpnr.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dtrans/export.h"
#include "dtrans/types.h"

namespace dtrans {

struct Resources {
  std::size_t lut = 0;  ///< With those that serve as memory, and on ECP5 as carry chains.
  std::size_t ff = 0;
  std::size_t dsp = 0;
  std::size_t bram = 0;  ///< The family's whole blocks: 36 Kb on AMD's, 18 Kb on ECP5.
  std::size_t uram = 0;

  bool operator==(const Resources&) const = default;
  DTRANS_API Resources& operator+=(const Resources& more);
  /// Never below zero.
  [[nodiscard]] DTRANS_API Resources operator-(const Resources& fewer) const;
  [[nodiscard]] DTRANS_API Resources operator*(std::size_t copies) const;
  [[nodiscard]] DTRANS_API bool fit_in(const Resources& room) const;
  /// Such as "912 block RAMs of 144". Empty if they fit.
  [[nodiscard]] DTRANS_API std::string shortage_in(const Resources& room) const;
};

inline constexpr std::array kResourceKinds = {&Resources::lut, &Resources::ff, &Resources::dsp,
                                              &Resources::bram, &Resources::uram};

struct SynthesisOptions {
  /// One of `board_names()`, or the path of a hardware file with an `[fpga]` table.
  std::string hardware = "u280";
  /// One module of the RTL, with or without its prefix `dtrans_`, in place of the core.
  std::string unit = {};
  /// Places and routes a core for ECP5, if it fits.
  bool routes = true;
  /// Runs of Yosys at once. 0 means the cores this process may use.
  std::size_t threads = 0;
  Monitor monitor = {};
  HardwareSettings settings = {};  ///< These replace keys of `hardware`.
};

struct UnitResources {
  std::string name;
  std::size_t copies = 1;
  Resources each;
};

inline Resources total_of(const std::vector<UnitResources>& units) {
  Resources total;
  for (const UnitResources& unit : units) total += unit.each * unit.copies;
  return total;
}

struct LogicPath {
  std::size_t levels = 0;  ///< LUTs, and reads of LUT memory, between two registers.
  std::string from;
  std::string to;
  std::vector<std::string> cells;  ///< In order, with carry chains and multipliers.
};

struct FanOut {
  std::string net;  ///< Never the clock.
  std::size_t loads = 0;
};

struct Routing {
  std::string tool;
  double fmax_mhz = 0;
  std::string from;  ///< The ends of the slowest path.
  std::string to;
};

struct Synthesis {
  std::string hardware;
  std::string part;
  double clock_mhz = 0;  ///< The hardware file's.
  std::string tool;
  std::string command;

  /// Each synthesised alone, and a repeated one once.
  std::vector<UnitResources> units;
  /// Whether `used` is from one run over the whole core. If not, it is the sum of `units`.
  bool is_whole = false;
  Resources used;
  Resources available;
  std::size_t memory_luts = 0;  ///< Among `used.lut`.

  LogicPath deepest_path;
  FanOut largest_fan_out;
  std::optional<Routing> routing;
  Resources reserved = {};  ///< What the platform's shell and the interconnect take.
};

/// Takes minutes, and then comes from $DTRANS_CACHE, or else the user's cache.
/// Throws, saying how to install it, if a tool is missing.
DTRANS_API Synthesis synthesise(const SynthesisOptions& options = {});

}  // namespace dtrans
