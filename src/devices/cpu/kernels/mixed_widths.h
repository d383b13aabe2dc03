// `matmul` for int4 whose bands have widths of their own. Each tile is widened to int8 in the L1
// cache, so one multiply loop serves every width. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

struct MixedWidths : Int8 {
  /// A weight may be -128 here, which AVX2 can take only as the second factor.
  DTRANS_INLINE static I32 accumulate(I32 sums, I32 weights, I32 operand) {
    return dot4(sums, kKeepsWeightOffset ? weights : operand,
                kKeepsWeightOffset ? operand : weights);
  }

  /// Meanwhile it fetches the next tile.
  DTRANS_INLINE static void multiply(const std::byte* tile, std::size_t bits,
                                     const std::byte* operands, std::size_t rows, MatmulSink sink) {
    alignas(kCacheLine) std::array<std::byte, kTileBytes<Int8>> wide;
    const std::byte* const next = tile + bits * compiler::kPlaneBytes;
    if (bits == 4) widen<0>(tile, wide.data());
    if (bits == 5) widen<1>(tile, wide.data());
    if (bits == 6) widen<2>(tile, wide.data());
    if (bits == 7) widen<3>(tile, wide.data());
    multiply_tile<MixedWidths>(bits == 8 ? tile : wide.data(), operands, 0, rows, kBlock, next,
                               sink);
  }

 private:
  static constexpr auto kStoredCodebook = [] {
    std::array<std::uint8_t, compiler::kCodebook.size()> stored{};
    std::ranges::transform(compiler::kCodebook, stored.begin(), compiler::to_stored);
    return stored;
  }();

  template <std::size_t kPlanes>
  static void widen(const std::byte* tile, std::byte* wide) {
    constexpr std::size_t kStep = kStepBytes<Int8>;
    for (std::size_t place = 0; place < compiler::kPlaneBytes; place += sizeof(U32)) {
      const std::size_t first = place / kStep * 8;
      const std::size_t within = place % kStep;
      DTRANS_UNROLL
      for (std::size_t step = 0; step < 8; ++step) {
        const auto halves = load<U32>(tile + (first + step) / 2 * kStep + within);
        U32 weights = (step % 2 == 0 ? halves << 4 : halves) & 0xF0F0F0F0;
        if constexpr (kPlanes == 0) weights = look_up_bytes(kStoredCodebook.data(), weights >> 4);
        DTRANS_UNROLL
        for (std::size_t plane = 0; plane < kPlanes; ++plane) {
          const auto bits = load<U32>(tile + (4 + plane) * compiler::kPlaneBytes + place);
          const std::size_t to = 3 - plane;
          weights |= (step > to ? bits >> (step - to) : bits << (to - step)) & 0x01010101U << to;
        }
        store(wide + (first + step) * kStep + within, weights);
      }
    }
  }
};

}  // namespace dtrans::cpu::DTRANS_ISA
