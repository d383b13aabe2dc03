#include "compiler/lowering/rounding.h"

#include <bit>
#include <cmath>

#include "base/numerics/elementary.h"
#include "base/numerics/half.h"
#include "base/support/fail.h"
#include "compiler/ir/layout.h"

namespace dtrans::compiler {
namespace {

// Compared as integers, which vectorises without -ffast-math.
float largest_magnitude(std::span<const float> row) {
  std::int32_t largest = 0;
  for (const float value : row) {
    largest = std::max(largest, std::bit_cast<std::int32_t>(value) & 0x7FFFFFFF);
  }
  return std::bit_cast<float>(largest);
}

}  // namespace

float round_to_int8(std::span<const float> row, std::span<std::uint8_t> stored) {
  const float scale = largest_magnitude(row) / numerics::kLargestOperand;
  const float inverse = scale < numerics::kLeastConstant ? 0 : 1 / scale;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const auto level = std::bit_cast<std::int32_t>(row[i] * inverse + numerics::kRoundingShift);
    stored[i] = to_stored(static_cast<std::int8_t>(level));
  }
  return scale;
}

void require_in_range(DType dtype, std::span<const float> row, std::string_view tensor) {
  if (dtype != DType::f16 || largest_magnitude(row) < numerics::kF16Overflow) return;
  fail(ErrorKind::limit, "tensor {} has a weight of size {:g}, but f16 ends at 65504; use bf16",
       tensor, largest_magnitude(row));
}

float constant(double value, std::string_view tensor) {
  if (!(std::fabs(value) <= numerics::kLargestConstant)) {
    fail(ErrorKind::bad_input, "tensor {} leads to a constant of {:g}, past the limit of 2^32",
         tensor, value);
  }
  return std::fabs(value) < numerics::kLeastConstant ? 0 : static_cast<float>(value);
}

}  // namespace dtrans::compiler
