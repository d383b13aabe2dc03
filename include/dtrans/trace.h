// When each unit of the core worked on each instruction.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "dtrans/export.h"

namespace dtrans {

enum class Unit {
  fetch = 0,    ///< Asks memory for weights, keys and values.
  array = 1,    ///< Multiplies by weights, and by keys.
  softmax = 2,  ///< Turns scores into weights, and multiplies values by them.
  finish = 3,   ///< Feeds the epilogue: scales, activations, norms and quantising.
  store = 4,    ///< Writes to memory, and waits for its answers.
  epilogue = finish,
};
inline constexpr std::array kUnits = {Unit::fetch, Unit::array, Unit::softmax, Unit::finish,
                                      Unit::store};
DTRANS_API std::string_view name_of(Unit unit);

/// From a unit's first work on an instruction to its last, with any waits between.
struct Span {
  Unit unit = Unit::fetch;
  std::string operation;  ///< As in `ModelInfo::operations`, or "embedding".
  std::size_t pass = 0;
  std::size_t instruction = 0;  ///< Within the pass.
  std::uint64_t begin = 0;      ///< In cycles of the core, which leave out the host's time.
  std::uint64_t end = 0;

  bool operator==(const Span&) const = default;
};

struct Trace {
  std::string hardware;
  std::string source;  ///< "model" or "rtl".
  double clock_mhz = 0;
  std::vector<Span> spans;
};

/// In the Trace Event format, which Perfetto opens.
DTRANS_API void write_trace(const Trace& trace, const std::filesystem::path& file);

}  // namespace dtrans
