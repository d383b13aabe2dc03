#include "formats/model/encoding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/numerics/half.h"

namespace dtrans::model {
namespace {

template <std::size_t kCount>
using Bytes = std::array<std::uint8_t, kCount>;

struct Half {
  std::uint16_t bits;
  [[nodiscard]] float value() const { return numerics::from_f16(bits); }
};

// Each of these is one block as it lies in a file, and gives its weights by index.

struct F32 {
  static constexpr std::size_t kWeights = 1;
  float value;
  float operator[](std::size_t /*only*/) const { return value; }
};

struct F16 {
  static constexpr std::size_t kWeights = 1;
  Half half;
  float operator[](std::size_t /*only*/) const { return half.value(); }
};

struct Bf16 {
  static constexpr std::size_t kWeights = 1;
  std::uint16_t bits;
  float operator[](std::size_t /*only*/) const { return numerics::from_bf16(bits); }
};

// Field `i` of `kBits` bits. The lowest fields of `kRun` bytes come first, then their next ones;
// after their highest, the next run of bytes starts.
template <std::size_t kBits, std::size_t kRun, std::size_t kCount>
int field(const Bytes<kCount>& bytes, std::size_t i) {
  constexpr std::size_t kFields = 8 / kBits;
  return bytes[i / (kRun * kFields) * kRun + i % kRun] >> (i / kRun % kFields * kBits) &
         ((1 << kBits) - 1);
}

struct Q8 {
  static constexpr std::size_t kWeights = 32;
  Half scale;
  std::array<std::int8_t, 32> levels;
  float operator[](std::size_t i) const { return scale.value() * static_cast<float>(levels[i]); }
};

struct FourBits {
  static constexpr int kMiddle = 8;
  Bytes<16> low;
  int operator[](std::size_t i) const { return field<4, 16>(low, i); }
};

struct FiveBits {
  static constexpr int kMiddle = 16;
  Bytes<4> high;
  Bytes<16> low;
  int operator[](std::size_t i) const { return field<4, 16>(low, i) | field<1, 1>(high, i) << 4; }
};

template <class Levels>
struct Symmetric {
  static constexpr std::size_t kWeights = 32;
  Half scale;
  Levels levels;
  float operator[](std::size_t i) const {
    return scale.value() * static_cast<float>(levels[i] - Levels::kMiddle);
  }
};

template <class Levels>
struct Shifted {
  static constexpr std::size_t kWeights = 32;
  Half scale;
  Half least;
  Levels levels;
  float operator[](std::size_t i) const {
    return scale.value() * static_cast<float>(levels[i]) + least.value();
  }
};

// A six-bit scale and depth for each 32 weights. The first four of each lie in a byte's low bits;
// the others have their tops above those, and their low halves in the last four bytes.
struct GroupScales {
  Half scale;
  Half depth;
  Bytes<12> packed;

  [[nodiscard]] float six_bits(std::size_t group, std::size_t kind) const {
    const int own = packed[4 * kind + group % 4];
    const int half = packed[8 + group % 4] >> (4 * kind) & 15;
    return static_cast<float>(group < 4 ? own & 63 : own >> 6 << 4 | half);
  }
  [[nodiscard]] float weight(std::size_t i, int level) const {
    return scale.value() * six_bits(i / 32, 0) * static_cast<float>(level) -
           depth.value() * six_bits(i / 32, 1);
  }
};

struct Q2K {
  static constexpr std::size_t kWeights = 256;
  Bytes<16> groups;  // Four bits of scale, then four of depth, for each 16 weights.
  Bytes<64> levels;
  Half scale;
  Half depth;
  float operator[](std::size_t i) const {
    const int group = groups[i / 16];
    return scale.value() * static_cast<float>(group & 15) *
               static_cast<float>(field<2, 32>(levels, i)) -
           depth.value() * static_cast<float>(group >> 4);
  }
};

struct Q3K {
  static constexpr std::size_t kWeights = 256;
  Bytes<32> high;
  Bytes<64> low;
  Bytes<8> scales_low;
  Bytes<4> scales_high;
  Half scale;
  float operator[](std::size_t i) const {
    const int group =
        (field<4, 8>(scales_low, i / 16) | field<2, 4>(scales_high, i / 16) << 4) - 32;
    const int level = (field<2, 32>(low, i) | field<1, 32>(high, i) << 2) - 4;
    return scale.value() * static_cast<float>(group) * static_cast<float>(level);
  }
};

struct Q4K {
  static constexpr std::size_t kWeights = 256;
  GroupScales scales;
  Bytes<128> low;
  float operator[](std::size_t i) const { return scales.weight(i, field<4, 32>(low, i)); }
};

struct Q5K {
  static constexpr std::size_t kWeights = 256;
  GroupScales scales;
  Bytes<32> high;
  Bytes<128> low;
  float operator[](std::size_t i) const {
    return scales.weight(i, field<4, 32>(low, i) | field<1, 32>(high, i) << 4);
  }
};

struct Q6K {
  static constexpr std::size_t kWeights = 256;
  Bytes<128> low;
  Bytes<64> high;
  std::array<std::int8_t, 16> scales;
  Half scale;
  float operator[](std::size_t i) const {
    const int level = (field<4, 64>(low, i) | field<2, 32>(high, i) << 4) - 32;
    return scale.value() * static_cast<float>(scales[i / 16]) * static_cast<float>(level);
  }
};

// The IQ4 types space their levels closer near zero, where most weights lie.
constexpr std::array<float, 16> kUnevenLevels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                 1,    13,   25,  38,  53,  69,  89,  113};

struct Iq4Nl {
  static constexpr std::size_t kWeights = 32;
  Half scale;
  FourBits levels;
  float operator[](std::size_t i) const {
    return scale.value() * kUnevenLevels[static_cast<std::size_t>(levels[i])];
  }
};

struct Iq4Xs {
  static constexpr std::size_t kWeights = 256;
  Half scale;
  Bytes<2> scales_high;
  Bytes<4> scales_low;
  Bytes<128> levels;
  float operator[](std::size_t i) const {
    const int group =
        (field<4, 1>(scales_low, i / 32) | field<2, 1>(scales_high, i / 32) << 4) - 32;
    return scale.value() * static_cast<float>(group) *
           kUnevenLevels[static_cast<std::size_t>(field<4, 16>(levels, i))];
  }
};

// E2M1 floats that share a power of two.
struct Mxfp4 {
  static constexpr std::size_t kWeights = 32;
  static constexpr std::array<float, 16> kLevels = {0, 0.5,  1,  1.5,  2,  3,  4,  6,
                                                    0, -0.5, -1, -1.5, -2, -3, -4, -6};
  std::uint8_t exponent;
  FourBits levels;
  float operator[](std::size_t i) const {
    return std::ldexp(kLevels[static_cast<std::size_t>(levels[i])], exponent - 127);
  }
};

template <class Block>
constexpr Encoding encoding_of(std::string_view name, DType dtype) {
  return {name, dtype, Block::kWeights, sizeof(Block),
          [](const std::byte* blocks, std::span<float> out) {
            for (std::size_t index = 0; index < out.size() / Block::kWeights; ++index) {
              Block block{};
              std::memcpy(&block, blocks + index * sizeof block, sizeof block);
              for (std::size_t i = 0; i < Block::kWeights; ++i)
                out[index * Block::kWeights + i] = block[i];
            }
          }};
}

constexpr std::array kEncodings = {
    encoding_of<F32>("f32", DType::f32),
    encoding_of<F16>("f16", DType::f16),
    encoding_of<Bf16>("bf16", DType::bf16),
    encoding_of<Q8>("q8_0", DType::int8),
    encoding_of<Symmetric<FourBits>>("q4_0", DType::int4),
    encoding_of<Shifted<FourBits>>("q4_1", DType::int4),
    encoding_of<Symmetric<FiveBits>>("q5_0", DType::int8),
    encoding_of<Shifted<FiveBits>>("q5_1", DType::int8),
    encoding_of<Q2K>("q2_k", DType::int4),
    encoding_of<Q3K>("q3_k", DType::int4),
    encoding_of<Q4K>("q4_k", DType::int4),
    encoding_of<Q5K>("q5_k", DType::int8),
    encoding_of<Q6K>("q6_k", DType::int8),
    encoding_of<Iq4Nl>("iq4_nl", DType::int4),
    encoding_of<Iq4Xs>("iq4_xs", DType::int4),
    encoding_of<Mxfp4>("mxfp4", DType::int4),
};

}  // namespace

const Encoding* find_encoding(std::string_view name) {
  const auto* const found = std::ranges::find(kEncodings, name, &Encoding::name);
  return found == kEncodings.end() ? nullptr : found;
}

}  // namespace dtrans::model
