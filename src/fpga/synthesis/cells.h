// What each of the FPGAs' primitives costs, and how signals pass through it.
#pragma once

#include <cstddef>
#include <string_view>

namespace dtrans::synthesis {

struct CellKind {
  enum class Role {
    lut,
    memory,      ///< LUTs that are written on a clock, and read without one.
    passage,     ///< A carry chain, a wide multiplexer or an inverter, which is no level of logic.
    multiplier,  ///< Yosys leaves its registers outside.
    flip_flop,
    half_bram,
    bram,
    uram,
  };

  std::string_view name;  ///< The cell's name, or its start.
  Role role;
  std::size_t luts = 0;

  [[nodiscard]] bool is_level() const { return role == Role::lut || role == Role::memory; }

  /// These give the pins between which a signal passes within one cycle.
  [[nodiscard]] bool passes_from(std::string_view pin) const;
  [[nodiscard]] bool passes_to(std::string_view pin) const;
};

/// Null if `type` is no primitive.
const CellKind* find_cell_kind(std::string_view type);

}  // namespace dtrans::synthesis
