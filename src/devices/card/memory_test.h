// Writes patterns to a card's memory, and reads them back.
#pragma once

#include <optional>
#include <string>

#include "dtrans/transport.h"

namespace dtrans::card {

struct MemoryFault {
  std::string finding;
  std::string meaning;
};

struct MemoryTest {
  std::size_t lanes = 0;
  std::size_t lines = 0;   ///< Allocated in each lane.
  std::size_t blocks = 0;  ///< Blocks of random bytes, spread over each lane.

  static constexpr std::size_t kBlockLines = 16;

  /// The first pattern that came back changed.
  [[nodiscard]] std::optional<MemoryFault> run(Transport& transport, const Monitor& monitor) const;
};

}  // namespace dtrans::card
