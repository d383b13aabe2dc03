// The accelerator: which one, how its program is scheduled, and where its cycles go.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dtrans/export.h"
#include "dtrans/model.h"
#include "dtrans/trace.h"

namespace dtrans {

/// Optimisations that can be switched off, to measure their worth. The logits stay the same.
enum class Mechanism {
  alternating,  ///< The array alternates between the two halves of a tile of tokens.
  overlap,      ///< Weights are fetched, and scores made, while earlier results are finished.
  transform,    ///< A prompt's weights wait on chip while a whole tile of tokens passes.
  fusion,       ///< Norms, softmax and activations stay on chip. Off, it can only be estimated.
};
DTRANS_API std::string_view name_of(Mechanism mechanism);

/// From `first` until just before `end`, counting only the cycles in which the core runs a program.
/// So they are the cycles of a trace.
struct CycleWindow {
  std::uint64_t first = 0;
  std::uint64_t end = std::numeric_limits<std::uint64_t>::max();
};

class Transport;

struct AcceleratorOptions {
  /// One of `board_names()`, or the path of a hardware file.
  std::string hardware = "u280";
  std::set<Mechanism> without = {};
  /// On `rtl`: an FST file of every signal, which is whole once the session has ended.
  std::filesystem::path waveform = {};
  /// On `rtl`: holds up every handshake at random, with this seed.
  std::optional<std::uint64_t> random_stalls = {};
  /// On `rtl`: fills in `AcceleratorReport::trace`, up to 200,000 spans.
  bool traces = false;
  /// On `xrt`: the bitstream, built from what `export_core` writes for the same hardware.
  std::filesystem::path xclbin = {};
  /// A board that finishes no instruction, or answers no packet, for this long has failed.
  double deadline_seconds = 10;
  CycleWindow waveform_cycles = {};  ///< The cycles that `waveform` keeps.
  /// On `rtl`: simulates the lanes' dot products with a faster module that is proven equal.
  bool uses_stand_ins = true;
  /// On `udp`: HOST or HOST:PORT, or a list of them with commas, from which `device_index` picks.
  std::string address = {};
  std::shared_ptr<Transport> transport = {};  ///< How the `custom` device reaches the core.
  HardwareSettings settings = {};             ///< These replace keys of `hardware`.
  /// The degree of tensor parallelism: this many cards, in a ring, split every matrix and the
  /// heads. It must divide the count of cards, and each ring is one stage of a pipeline.
  std::size_t tensor_cards = 1;
};

/// The causes of cycles, the units' names and the instructions' text keep their released spellings,
/// such as "linear" and "finish". This gives the usual ones, "matmul" and "epilogue", for display.
DTRANS_API std::string with_usual_names(std::string_view text);

/// A figure that is known only to lie between two bounds.
struct Range {
  double low = 0;
  double high = 0;

  [[nodiscard]] double middle() const { return (low + high) / 2; }
};

/// What the driver does to run passes. Loading the model is not in it.
struct HostWork {
  std::uint64_t transfers = 0;  ///< To or from card memory. Each blocks until it is done.
  std::uint64_t bytes = 0;
  std::uint64_t register_accesses = 0;  ///< Waiting for a pass to end counts as one.
  double seconds = 0;  ///< Modelled from the hardware file's `[host]` table, with the sampling.

  /// Adds `more` that many times, or takes it away.
  DTRANS_API void add(const HostWork& more, std::int64_t times = 1);
};

/// Counted by the core, from each start command to done. docs/instructions.md lists the causes.
struct Cycles {
  using ByCause = std::map<std::string, std::uint64_t>;

  std::uint64_t total = 0;
  ByCause array;       ///< What the multipliers did or waited for; adds up to `total`.
  ByCause memory;      ///< The same for the memory ports.
  HostWork host = {};  ///< The host's work before and after those cycles.
  /// What a pipeline of cards saves of `total`, and of the time with the host's, since its stages
  /// work on a prompt's tiles at once. Both are modelled, from each stage's time.
  std::uint64_t overlapped = 0;
  double overlapped_seconds = 0;

  DTRANS_API Cycles& operator+=(const Cycles& more);
  DTRANS_API Cycles& operator-=(const Cycles& fewer);
};

/// What a board's sensors say. What it does not report is unknown, not zero.
struct BoardHealth {
  std::optional<std::uint64_t> corrected_errors;  ///< Memory errors, as its ECC counted them.
  std::optional<std::uint64_t> uncorrected_errors;
  std::optional<double> celsius;  ///< The hottest sensor's reading.
  std::optional<double> watts;
};

/// From token ids to token ids: the core's time and the host's.
struct EndToEnd {
  double latency_ms = 0;
  double first_token_ms = 0;
  double decode_tokens_per_second = 0;  ///< 0 if there is only the first token.
  HostWork host;
};

struct AcceleratorReport {
  std::string hardware;
  std::string source;  ///< "rtl" in simulation, "board", or "model" for an estimate.
  double clock_mhz = 0;
  Cycles prefill;  ///< Until the first new token's logits.
  Cycles decode;
  std::optional<BoardHealth> health = {};  ///< A board's sensors, at the end.
  Trace trace = {};                        ///< It covers the whole session.
  std::size_t decoded_tokens = 0;          ///< The tokens whose logits `decode` computed.
  /// Modelled, with the waits for the host. Only `Estimate::report` fills it in.
  std::optional<Range> energy_mj = {};

  [[nodiscard]] DTRANS_API EndToEnd end_to_end() const;

  /// The cycles in which what bounds a phase was idle: the array in prefill, memory in decode.
  [[nodiscard]] DTRANS_API Cycles::ByCause stalls() const;
};

/// The hardware that needs no file.
DTRANS_API std::vector<std::string> board_names();

/// Throws unless this is a board's name, or a hardware file that can be read.
DTRANS_API void require_hardware(const std::string& hardware);
DTRANS_API void require_hardware(const std::string& hardware, const HardwareSettings& settings);

struct InstructionInfo {
  std::string operation;  ///< As in `ModelInfo::operations`, or "embedding".
  std::string text;
};

struct CardInfo {
  std::string hardware;
  std::size_t used_bytes = 0;  ///< Card memory in use, on the fullest card.
  std::size_t memory_bytes = 0;
  std::vector<InstructionInfo> instructions;  ///< The prompt's first pass, on the first card.
};

/// How a model would lie on a card, from `config.json` alone. Throws if it would not fit.
DTRANS_API CardInfo inspect_card(const std::string& model, const LoadOptions& load = {},
                                 const AcceleratorOptions& accelerator = {},
                                 std::size_t prompt_tokens = 1);

/// Writes the core's SystemVerilog, with this hardware's parameters, to `folder`/rtl, and beside it
/// all that builds it for the hardware's FPGA. `folder`/README.md says how.
DTRANS_API void export_core(const std::string& hardware, const std::filesystem::path& folder);
DTRANS_API void export_core(const std::string& hardware, const HardwareSettings& settings,
                            const std::filesystem::path& folder);

/// What its FPGA has too little of for the core, as modelled, in words. Empty if the core fits.
DTRANS_API std::string shortage_of(const std::string& hardware);
DTRANS_API std::string shortage_of(const std::string& hardware, const HardwareSettings& settings);

}  // namespace dtrans
