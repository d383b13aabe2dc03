// How the compiler rounds what it stores.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "dtrans/types.h"

namespace dtrans::compiler {

/// Rounds to the nearest of 255 levels that span the row, as stored weights. Returns the scale.
float round_to_int8(std::span<const float> row, std::span<std::uint8_t> stored);

/// Throws if a float type cannot hold the row.
void require_in_range(DType dtype, std::span<const float> row, std::string_view tensor);

/// A float in the range that the arithmetic relies on: tiny becomes zero, and huge is an error.
float constant(double value, std::string_view tensor);

}  // namespace dtrans::compiler
