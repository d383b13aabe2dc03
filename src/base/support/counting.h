// Integer division that rounds up.
#pragma once

#include <cstddef>

namespace dtrans {

constexpr std::size_t divide_up(std::size_t count, std::size_t size) {
  return (count + size - 1) / size;
}

constexpr std::size_t round_up(std::size_t count, std::size_t size) {
  return divide_up(count, size) * size;
}

/// The length of each of the fewest equal pieces that are no longer than `most`.
constexpr std::size_t equal_share(std::size_t count, std::size_t most) {
  return divide_up(count, divide_up(count, most));
}

}  // namespace dtrans
