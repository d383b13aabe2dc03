// Faults to inject, and the list of them that a user types.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace dtrans::cluster {

enum class FaultKind : std::uint8_t {
  crash,
  hang,
  slow,
  hot,
  link,
  garble,
  corrected,
  uncorrected,
  bus,
  flip,
  miscompute
};
inline constexpr auto kFaultNames =
    std::to_array<std::string_view>({"crash", "hang", "slow", "hot", "link", "garble", "corrected",
                                     "uncorrected", "bus", "flip", "miscompute"});

struct Fault {
  FaultKind kind = FaultKind::crash;
  std::optional<std::size_t> card;  ///< Null lets the seed choose.
  std::uint64_t random_bits = 0;
  std::size_t rank = 0;  ///< Set when the fault is dispatched.

  [[nodiscard]] std::string_view name() const {
    return kFaultNames.at(static_cast<std::size_t>(kind));
  }
};

struct Campaign {
  std::vector<Fault> faults;  ///< In order.
  double pause_seconds = 0;   ///< From the recovery from one fault to the next fault.
};

/// Throws for a mistake, or a card that is not among `cards`.
Campaign parse_campaign(std::string_view text, std::size_t cards);

}  // namespace dtrans::cluster
