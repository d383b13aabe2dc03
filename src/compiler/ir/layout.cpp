#include "compiler/ir/layout.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/numerics/half.h"
#include "compiler/ir/codebook.h"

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

// Where four neighbouring weights of a band of 5 to 7 bits are.
class PlanarWord {
 public:
  PlanarWord(std::byte* band, std::size_t bits, std::size_t output, std::size_t input)
      : planes_(bits - 4), half_(input / 4 % 2 * 4), bit_(input / 4 % 8) {
    std::byte* const tile = band + input / kBlock * bits * kPlaneBytes;
    halves_ = tile + place_in_band(DType::int4, output, input % kBlock);
    plane_ = tile + 4 * kPlaneBytes + place_in_band(DType::int8, output, input % kBlock / 8);
  }

  [[nodiscard]] std::uint32_t read() const {
    std::uint32_t four = load<std::uint32_t>(halves_) >> half_ << 4 & kHighHalves;
    for (std::size_t plane = 0; plane < planes_; ++plane)
      four |= (load<std::uint32_t>(plane_ + plane * kPlaneBytes) >> bit_ & kLowBits) << (3 - plane);
    return four;
  }

  void write(std::uint32_t four) const {
    replace(halves_, kHighHalves >> 4 << half_, four >> 4 << half_);
    for (std::size_t plane = 0; plane < planes_; ++plane)
      replace(plane_ + plane * kPlaneBytes, kLowBits << bit_, four >> (3 - plane) << bit_);
  }

 private:
  static constexpr std::uint32_t kLowBits = 0x01010101;

  static void replace(std::byte* place, std::uint32_t mask, std::uint32_t bits) {
    store(place, (load<std::uint32_t>(place) & ~mask) | (bits & mask));
  }

  std::size_t planes_;
  std::size_t half_;
  std::size_t bit_;
  std::byte* halves_;
  std::byte* plane_;
};

// Each weight's index in the codebook, in the top half of a byte, where int4 takes its bits from.
std::vector<std::uint8_t> codes_of(std::span<const std::uint8_t> row) {
  std::array<std::uint8_t, 256> code_of{};
  for (std::size_t code = 0; code < kCodebook.size(); ++code)
    code_of.at(to_stored(kCodebook.at(code))) = static_cast<std::uint8_t>(code << 4);
  std::vector<std::uint8_t> codes(row.begin(), row.end());
  for (std::uint8_t& it : codes) it = code_of.at(it);
  return codes;
}

}  // namespace

std::vector<Band> bands_for(std::span<const std::uint8_t> widths, std::size_t inputs) {
  std::vector<Band> bands;
  if (std::ranges::all_of(widths, [](std::uint8_t bits) { return bits == 4; })) return bands;
  for (std::size_t offset = 0; const std::size_t bits : widths) {
    bands.push_back({offset, bits});
    offset += bits * kBlock * inputs / 8;
  }
  return bands;
}

void Weights::write_row(std::size_t output, std::span<const std::uint8_t> row) const {
  if (!bands.empty()) {
    const auto [offset, bits] = bands[output / kBlock];
    if (bits == 8) {
      Weights{DType::int8, start + offset}.write_row(output % kBlock, row);
      return;
    }
    if (bits == 4) {
      Weights{DType::int4, start + offset}.write_row(output % kBlock, codes_of(row));
      return;
    }
    for (std::size_t input = 0; input < row.size(); input += 4)
      PlanarWord(start + offset, bits, output, input).write(load<std::uint32_t>(&row[input]));
    return;
  }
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
  if (!bands.empty()) {
    const auto [offset, bits] = bands[output / kBlock];
    if (bits % 4 == 0) {
      Weights{bits == 4 ? DType::int4 : DType::int8, start + offset}.read_row(output % kBlock, row);
      if (bits == 8) return;
      for (std::int8_t& weight : row) weight = kCodebook.at(to_stored(weight) >> 4);
      return;
    }
    for (std::size_t input = 0; input < row.size(); input += 4)
      store(&row[input], PlanarWord(start + offset, bits, output, input).read() ^ kOffsets);
    return;
  }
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
