// What four bits stand for in a matrix whose bands differ in width.
#pragma once

#include <array>
#include <cstdint>

namespace dtrans::compiler {

/// Rotated weights are nearly Gaussian, so levels that crowd round zero suit them better than even
/// ones.
inline constexpr std::array<std::int8_t, 16> kCodebook = {-114, -86, -67, -52, -39, -27, -16, -5,
                                                          5,    16,  27,  39,  52,  67,  86,  114};

}  // namespace dtrans::compiler
