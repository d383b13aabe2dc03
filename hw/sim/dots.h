// The arithmetic of stand_ins/lane/dtrans_lane_dot.sv. Every file of a simulator includes this.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace dtrans::rtl {

/// The first token's sum in the lower half, and the second's in the upper. The second token's
/// values are one too low where the first's are negative, as `operands_t` says.
template <std::size_t kBytes, std::size_t kTokens, class Weights, class Tokens>
[[gnu::noinline]] std::uint64_t dots(const Weights& weight_bits, const Tokens& token_bits) {
  std::array<std::int8_t, kBytes> weights;
  std::array<std::int8_t, kTokens * kBytes> tokens;
  std::memcpy(weights.data(), &weight_bits, sizeof weights);
  std::memcpy(tokens.data(), &token_bits, sizeof tokens);
  std::int32_t first = 0;
  std::int32_t second = 0;
  for (std::size_t i = 0; i < kBytes; ++i) {
    first += std::int16_t{weights[i]} * std::int16_t{tokens[i]};
    if constexpr (kTokens == 2)
      second += std::int16_t{weights[i]} *
                static_cast<std::int16_t>(tokens[kBytes + i] + (tokens[i] < 0));
  }
  return std::uint64_t{static_cast<std::uint32_t>(second)} << 32 |
         static_cast<std::uint32_t>(first);
}

}  // namespace dtrans::rtl
