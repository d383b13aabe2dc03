// The accelerator: which one, how its program is scheduled, and where its cycles go.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dtrans/model.h"

namespace dtrans {

/// The schedules that can be switched off, to show their worth. The logits stay the same.
enum class Mechanism {
  alternating,  ///< Two halves of a tile of tokens take turns in the array.
  overlap,      ///< Weights are fetched, and scores made, while earlier results are finished.
  transform,    ///< A prompt's weights wait on chip while a whole tile of tokens passes.
};
std::string_view name_of(Mechanism mechanism);

struct AcceleratorOptions {
  /// `u280`, `u55c`, `kv260`, `ecp5`, or the path of a hardware file.
  std::string hardware = "u280";
  std::set<Mechanism> without = {};
  /// On `rtl`: an FST file of every signal, which is whole once the session has ended.
  std::filesystem::path waveform = {};
  /// On `rtl`: holds up every handshake at random, with this seed.
  std::optional<std::uint64_t> random_stalls = {};
};

/// Counted by the core, from each start command to done. docs/instructions.md lists the causes.
struct Cycles {
  using ByCause = std::map<std::string, std::uint64_t>;

  std::uint64_t total = 0;
  ByCause array;   ///< What the multipliers did or waited for; adds up to `total`.
  ByCause memory;  ///< The same for the memory ports.

  Cycles& operator+=(const Cycles& more);
  Cycles& operator-=(const Cycles& fewer);
};

struct AcceleratorReport {
  std::string hardware;
  std::string source;  ///< "rtl": counted by the SystemVerilog, in simulation.
  double clock_mhz = 0;
  Cycles prefill;  ///< Until the first new token's logits.
  Cycles decode;

  /// The cycles in which what bounds a phase was idle: the array in prefill, memory in decode.
  [[nodiscard]] Cycles::ByCause stalls() const;
};

struct InstructionInfo {
  std::string operation;  ///< As in `ModelInfo::operations`, or "embedding".
  std::string text;
};

struct CardInfo {
  std::string hardware;
  std::size_t used_bytes = 0;  ///< Of card memory.
  std::size_t memory_bytes = 0;
  std::vector<InstructionInfo> instructions;  ///< Of the first pass of the prompt.
};

/// How a model would lie on a card, from `config.json` alone. Throws if it would not fit.
CardInfo inspect_card(const std::string& model, const LoadOptions& load = {},
                      const AcceleratorOptions& accelerator = {}, std::size_t prompt_tokens = 1);

/// Writes the core's SystemVerilog, with this hardware's parameters, to `folder`/rtl.
void export_core(const std::string& hardware, const std::filesystem::path& folder);

}  // namespace dtrans
