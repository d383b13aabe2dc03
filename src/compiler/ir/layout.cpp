#include "compiler/ir/layout.h"

#include <array>
#include <cstring>

#include "base/numerics/half.h"

namespace dtrans::compiler {
namespace {

constexpr std::uint32_t kHighHalves = 0xF0F0F0F0;
constexpr std::uint32_t kOffsets = kWeightOffset * 0x01010101U;

template <class T>
T load(const void* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <class T>
void store(void* place, T value) {
  std::memcpy(place, &value, sizeof value);
}

// Calls `visit(place, weights)` for each step, with the row's weights from that step's on.
template <DType kDType, class T, class Visit>
void for_each_step(std::byte* start, std::size_t output, std::span<T> row, const Visit& visit) {
  std::byte* const band = start + bytes_of(kDType, output / kBlock * kBlock * row.size());
  for (std::size_t input = 0; input < row.size(); input += step_inputs(kDType))
    visit(band + place_in_band(kDType, output, input), &row[input]);
}

}  // namespace

void Weights::write_row(std::size_t output, std::span<const std::uint8_t> row) const {
  if (dtype == DType::int8) {
    for_each_step<DType::int8>(start, output, row, [](std::byte* place, const std::uint8_t* four) {
      std::memcpy(place, four, 4);
    });
    return;
  }
  for_each_step<DType::int4>(start, output, row, [](std::byte* place, const std::uint8_t* eight) {
    store(place, (load<std::uint32_t>(eight) & kHighHalves) >> 4 |
                     (load<std::uint32_t>(eight + 4) & kHighHalves));
  });
}

void Weights::read_row(std::size_t output, std::span<std::int8_t> row) const {
  if (dtype == DType::int8) {
    for_each_step<DType::int8>(start, output, row, [](const std::byte* place, std::int8_t* four) {
      store(four, load<std::uint32_t>(place) ^ kOffsets);
    });
    return;
  }
  for_each_step<DType::int4>(start, output, row, [](const std::byte* place, std::int8_t* eight) {
    store(eight, (load<std::uint32_t>(place) << 4 & kHighHalves) ^ kOffsets);
    store(eight + 4, (load<std::uint32_t>(place) & kHighHalves) ^ kOffsets);
  });
}

void Weights::write_row(std::size_t output, std::span<const float> row) const {
  if (dtype == DType::f16) {
    for_each_step<DType::f16>(start, output, row, [](std::byte* place, const float* one) {
      store(place, numerics::to_f16(*one));
    });
  } else if (dtype == DType::bf16) {
    for_each_step<DType::bf16>(start, output, row, [](std::byte* place, const float* two) {
      store(place, std::array{numerics::to_bf16(two[0]), numerics::to_bf16(two[1])});
    });
  } else {
    for_each_step<DType::f32>(start, output, row,
                              [](std::byte* place, const float* one) { store(place, *one); });
  }
}

void Weights::read_row(std::size_t output, std::span<float> row) const {
  if (dtype == DType::f16) {
    for_each_step<DType::f16>(start, output, row, [](const std::byte* place, float* one) {
      *one = numerics::from_f16(load<std::uint16_t>(place));
    });
  } else if (dtype == DType::bf16) {
    for_each_step<DType::bf16>(start, output, row, [](const std::byte* place, float* two) {
      two[0] = numerics::from_bf16(load<std::uint16_t>(place));
      two[1] = numerics::from_bf16(load<std::uint16_t>(place + 2));
    });
  } else {
    for_each_step<DType::f32>(
        start, output, row, [](const std::byte* place, float* one) { *one = load<float>(place); });
  }
}

}  // namespace dtrans::compiler
