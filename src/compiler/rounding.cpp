#include "compiler/rounding.h"

#include <bit>
#include <cmath>

#include "compiler/layout.h"
#include "numerics/elementary.h"
#include "support/fail.h"

namespace dtrans::compiler {

float round_to_int8(std::span<const float> row, std::span<std::uint8_t> stored) {
  // Compared as integers, which vectorises without leave to reorder floats.
  std::int32_t largest = 0;
  for (const float value : row) {
    largest = std::max(largest, std::bit_cast<std::int32_t>(value) & 0x7FFFFFFF);
  }
  const float scale = std::bit_cast<float>(largest) / numerics::kLargestOperand;
  const float inverse = scale < numerics::kLeastConstant ? 0 : 1 / scale;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const auto level = std::bit_cast<std::int32_t>(row[i] * inverse + numerics::kRoundingShift);
    stored[i] = to_stored(static_cast<std::int8_t>(level));
  }
  return scale;
}

float constant(double value, std::string_view tensor) {
  if (!(std::fabs(value) <= numerics::kLargestConstant)) {
    fail(ErrorKind::bad_input, "tensor {} leads to a constant of {:g}, past the limit of 2^32",
         tensor, value);
  }
  return std::fabs(value) < numerics::kLeastConstant ? 0 : static_cast<float>(value);
}

}  // namespace dtrans::compiler
