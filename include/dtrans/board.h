// Getting onto a board: its bitstream, its simulation, its first test, and images for other hosts.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "dtrans/export.h"
#include "dtrans/session.h"
#include "dtrans/synthesis.h"

namespace dtrans {

struct BitstreamOptions {
  /// `ecpix5`, or the path of a hardware file with a `[litex]` table.
  std::string hardware = "ecpix5";
  std::uint32_t seed = 1;  ///< It seeds the placement.
  Monitor monitor = {};
  HardwareSettings settings = {};  ///< These replace keys of `hardware`.
};

struct ClockTiming {
  std::string name;
  double target_mhz = 0;
  double fmax_mhz = 0;
};

struct Bitstream {
  std::filesystem::path file;
  std::string hardware;
  std::string part;
  std::vector<ClockTiming> clocks;
  Resources used;  ///< What the whole design takes.
  Resources available;
};

/// Writes what `export_core` does to `folder`, and the bitstream beside it. It takes a quarter of
/// an hour or more, and then comes from the cache. Throws if a clock misses its constraint.
DTRANS_API Bitstream build_bitstream(const BitstreamOptions& options,
                                     const std::filesystem::path& folder);

struct BoardSimulationOptions {
  std::string hardware = "ecpix5";  ///< As for a bitstream.
  std::uint16_t port = 7464;        ///< 0 picks a free one.
  /// Also simulates the processor that starts the DRAM. Its console goes to `Monitor::on_notice`.
  bool runs_bios = false;
  /// Is given "udp://HOST:PORT".
  std::function<void(const std::string& url)> on_listening = nullptr;
  Monitor monitor = {};
  HardwareSettings settings = {};
};

/// Runs the bitstream's design in Verilator, behind a UDP port on loopback, until
/// `Monitor::cancel`.
DTRANS_API void simulate_board(const BoardSimulationOptions& options);

struct SelftestCheck {
  enum class Result { passed, failed, skipped };

  std::string name;  ///< "link", "signature", "memory", "bandwidth" or "known answer".
  Result result = Result::skipped;
  std::string finding = {};
  std::string meaning = {};  ///< For a failure: what it points to, and what to try.
  std::map<std::string, double> figures = {};
};
DTRANS_API std::string_view name_of(SelftestCheck::Result result);

struct Selftest {
  std::string hardware;
  std::string source;  ///< As in `AcceleratorReport`. Empty if the card was never reached.
  std::vector<SelftestCheck> checks;

  [[nodiscard]] DTRANS_API bool has_passed() const;
};

/// Checks the board that `options` would open, and overwrites its memory. Each check relies on
/// those before it, so the first failure skips the rest.
DTRANS_API Selftest selftest(const SessionOptions& options);

struct CardImage {
  std::vector<std::filesystem::path> files;
  std::size_t lane_bytes = 0;
  std::vector<Token> tokens;  ///< The tokens that the core must give.
};

/// Writes the memory of each lane, the register accesses that continue `prompt` greedily, and the
/// results that the CPU gives. From `options` it uses the hardware, the threads and the monitor.
DTRANS_API CardImage write_image(const Model& model, std::span<const Token> prompt,
                                 std::size_t new_tokens, const SessionOptions& options,
                                 const std::filesystem::path& folder);

}  // namespace dtrans
