#include "model/stored_floats.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "numerics/block.h"
#include "support/fail.h"

namespace dtrans::model {
namespace {

float from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

// As integers, magnitudes order like the floats, with infinity and NaN on top.
std::int32_t magnitude_bits(float value) { return std::bit_cast<std::int32_t>(value) & 0x7FFFFFFF; }

void require_usable(std::span<const float> values, std::size_t row, StoredFloat type,
                    const std::string& what) {
  const auto is_unusable = [](float value) {
    return magnitude_bits(value) > magnitude_bits(numerics::kLargestConstant);
  };
  int unusable = 0;
  for (const float value : values) unusable += is_unusable(value) ? 1 : 0;
  if (unusable == 0) return;

  const auto bad = std::find_if(values.begin(), values.end(), is_unusable);
  std::string problem = fmt::format("{:g}, past the limit of 2^32", *bad);
  if (std::isnan(*bad)) problem = "NaN";
  if (std::isinf(*bad)) {
    problem = type == StoredFloat::f16 ? "infinity (f16 ends at 65504; save the model as bf16)"
                                       : "infinity";
  }
  fail(ErrorKind::bad_input, "{} holds {} at row {}, column {}", what, problem, row,
       bad - values.begin());
}

}  // namespace

float from_f16(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & 0x7FFFU;
  // Subnormals go through an integer, in case the caller's thread treats float ones as zero.
  const std::uint32_t widened =
      magnitude < 0x400    ? std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
      : magnitude < 0x7C00 ? (magnitude << 13) + ((127 - 15) << 23)
                           : (magnitude << 13) | 0x7F800000;
  return std::bit_cast<float>(widened | (bits & 0x8000U) << 16);
}

RowReader stored_rows(std::shared_ptr<const File> file, std::uint64_t offset, StoredFloat type,
                      std::string what) {
  return [file = std::move(file), offset, type, what = std::move(what)](std::size_t row,
                                                                        std::span<float> out) {
    const std::uint64_t start = offset + row * out.size() * size_of(type);
    if (type == StoredFloat::f32) {
      file->read_at(start, std::as_writable_bytes(out));
    } else {
      std::vector<std::uint16_t> halves(out.size());
      file->read_at(start, std::as_writable_bytes(std::span(halves)));
      if (type == StoredFloat::f16) {
        std::transform(halves.begin(), halves.end(), out.begin(), from_f16);
      } else {
        std::transform(halves.begin(), halves.end(), out.begin(), from_bf16);
      }
    }
    require_usable(out, row, type, what);
  };
}

}  // namespace dtrans::model
