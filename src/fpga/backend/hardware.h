// A hardware file: the core's parameters, and the board's memory and FPGA.
// docs/hardware-files.md has the keys.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dtrans/estimate.h"

namespace dtrans::backend {

/// Card addresses count these.
inline constexpr std::size_t kLineBytes = 256;
/// A lane's memory starts at a multiple of this, which no AXI burst may cross.
inline constexpr std::size_t kBaseAlignment = 4096;

struct Memory {
  std::size_t channels = 0;
  std::size_t channel_bytes = 0;
  double channel_gb_per_second = 0;
  double latency_ns = 0;
  double refresh_ns = 0;
  double refresh_interval_ns = 0;
  std::size_t row_bytes = 0;
  double row_miss_ns = 0;
  double turnaround_ns = 0;
  std::size_t outstanding_bursts = 0;  ///< For each port and direction.
  bool ecc = false;
  /// The interconnect cuts bursts into pieces this long, and other ports' come between them.
  std::size_t split_bytes = kBaseAlignment;
  double others_share = 0;               ///< The share of a channel's time that other masters take.
  std::optional<std::size_t> xrt_bytes;  ///< The most that XRT can allocate, if not all.
};

struct Fpga {
  enum class Family { ultrascale_plus, series7, ecp5 };
  /// `hp` are a Zynq's ports to DDR.
  enum class Ports { hbm, hp, ddr };

  Family family = Family::ultrascale_plus;
  std::string part;
  Resources resources;
  Resources reserved;  ///< What the platform's shell and the interconnect take.

  // These settings are for Vitis, so only UltraScale+ chips have them.
  std::string platform;
  Ports ports = Ports::hp;
  std::size_t dies = 1;
};

/// A whole board, built by LiteX. hw/fpga/board/litex/soc.py reads the other keys itself.
struct Litex {
  std::string board;
  std::array<std::uint8_t, 4> ip = {};
  std::string loader;  ///< openFPGALoader's name for the board.
};

/// The links between cards that split a model's tensors.
struct Ring {
  double latency_us = 0;  ///< For one hop.
  double gbit_per_second = 0;
};

struct Energy {
  Range static_watts;
  Range memory_pj_per_byte;
  Range multiply_add_pj;
  Range buffer_pj_per_byte;
  Range register_clock_fj = {15, 45};  ///< hw/boards/u280.toml has the source.
};

/// What the host pays to reach the card. The defaults are XRT's over PCIe; hw/boards/u280.toml has
/// their sources.
struct Host {
  double transfer_us = 19;
  double gb_per_second = 10;
  double register_us = 2;
  double candidates_us = 13;  ///< To draw a token from the `top` sink's candidates,
  double logit_ns = 1.5;      ///< and from all the logits, for each of them.

  [[nodiscard]] HostWork transfers(std::size_t count, std::size_t bytes_in_all) const {
    return {count, bytes_in_all, 0,
            static_cast<double>(count) * transfer_us / 1e6 +
                static_cast<double>(bytes_in_all) / gb_per_second / 1e9};
  }
  [[nodiscard]] HostWork register_accesses(std::size_t count) const {
    return {0, 0, count, static_cast<double>(count) * register_us / 1e6};
  }
};

struct Hardware {
  std::string name;
  std::string text;  ///< The hardware file's text.
  double clock_mhz = 0;
  std::size_t lanes = 0;
  std::size_t beat_bytes = 0;
  std::size_t token_rows = 0;
  std::size_t tile_tokens = 0;
  std::size_t epilogue_width = 0;
  std::size_t queries = 0;
  std::size_t queue_bytes = 0;
  std::size_t burst_bytes = 0;
  std::size_t max_width = 0;
  std::size_t max_hidden = 0;
  std::size_t max_head = 0;
  // The optional units. A size of 0 leaves one out.
  std::size_t scratch = 0;  ///< The vector unit's, in values for each row.
  bool windows = false;
  std::size_t rope_tables = 1;
  std::size_t chosen = 0;      ///< Experts, for each row.
  std::size_t delta_head = 0;  ///< The largest key of the delta rule.
  bool double_int4 = false;
  bool double_attention = false;
  bool top_sink = true;
  Memory memory;
  Host host;
  std::optional<Fpga> fpga;
  std::optional<Energy> energy;
  std::optional<Litex> litex;
  std::optional<Ring> ring;

  [[nodiscard]] std::size_t multiply_adds() const { return lanes * beat_bytes * token_rows; }
  [[nodiscard]] std::size_t buffer_blocks() const { return (max_width + max_hidden) / 64; }
  /// The most query heads that one `attend` takes for each KV head.
  [[nodiscard]] std::size_t attend_members() const { return std::min<std::size_t>(queries, 32); }
  [[nodiscard]] std::size_t channel_of(std::size_t lane) const {
    return lane * memory.channels / lanes;
  }
  /// What each lane owns and can address.
  [[nodiscard]] std::size_t lane_bytes() const;
};

std::vector<std::string> built_in_boards();

/// `name` is a built-in board, or else a file.
Hardware load_hardware(const std::string& name, const HardwareSettings& settings = {});

/// For `tensor_cards` above 1, a core that has no `[ring]` gets that of the U55C.
Hardware load_hardware(const AcceleratorOptions& options);

/// `file` names the text in errors, and the hardware if the text does not.
Hardware parse_hardware(std::string_view text, const std::filesystem::path& file);

/// Returns the hardware with its text edited to have those settings. Comments stay, unless a key is
/// new to it.
Hardware with_settings(const Hardware& hardware, const HardwareSettings& settings);

}  // namespace dtrans::backend
