// When a handshake is held up on purpose.
#pragma once

#include <cstdint>
#include <optional>
#include <random>

namespace dtrans::rtl {

class Stalls {
 public:
  /// Without a seed, there are none.
  explicit Stalls(std::optional<std::uint64_t> seed) : is_on_(seed), bits_(seed.value_or(0)) {}

  /// For one channel, which keeps `left`. Most stalls are brief, and a few are long enough to
  /// fill or empty the queues behind them.
  bool holds(std::uint32_t& left) {
    if (!is_on_) return false;
    if (left == 0) {
      const std::uint64_t draw = bits_();
      left = static_cast<std::uint32_t>(draw % 1024 == 0 ? draw >> 55
                                        : draw % 8 == 1  ? draw >> 62
                                                         : 0);
    }
    return left > 0 && left-- > 0;
  }

 private:
  bool is_on_;
  std::mt19937_64 bits_;
};

}  // namespace dtrans::rtl
