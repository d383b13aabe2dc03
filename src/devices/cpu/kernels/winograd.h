// `matmul` in int8 for many rows, where there is no int8 dot product and the multipliers bound it.
// Winograd's inner product (1968) takes half the multiplications, and in integers it is exact:
//
//   w0 x0 + w1 x1 = (w0 + x1) (w1 + x0) - w0 w1 - x0 x1
//
// The last two terms are made once for each tile, and once for each row. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

using I16 = std::int16_t __attribute__((vector_size(DTRANS_VECTOR_BYTES)));
using U16 = std::uint16_t __attribute__((vector_size(DTRANS_VECTOR_BYTES)));

/// Adds to each lane the dot product of its two halves and those of `right`.
DTRANS_INLINE I32 dot2(I32 sums, I16 left, I16 right);

/// A block's operands are its even ones, then its odd ones, in 16 bits each.
struct Int8Winograd : Int8 {
  static constexpr DType kOperands = DType::f16;  // Only its size counts.
  /// With fewer rows, widening the weights costs more than the method saves.
  static constexpr std::size_t kFewestRows = 8;
  static constexpr std::size_t kSteps = kBlock / 4;

  DTRANS_INLINE static void prepare_block(const Lanes<F32>& values, std::byte* operands,
                                          BlockTerm& term) {
    const VectorBlock block = quantise(values, numerics::Rotation::hadamard);
    std::array<U16, kBlock / sizeof(U16)> bytes;
    store_bytes(bytes.data(), block.values);
    I32 products{};
    for (std::size_t v = 0; v < bytes.size(); ++v) {
      const I16 even = as<I16>(bytes[v] << 8) >> 8;
      const I16 odd = as<I16>(bytes[v]) >> 8;
      store(operands + v * sizeof even, even);
      store(operands + kBlock + v * sizeof odd, odd);
      products = dot2(products, even, odd);
    }
    const std::int32_t offsets = compiler::kWeightOffset * sum_of(block.values)[0];
    term = {-offsets - sum_of_lanes(products)[0], block.exponent, 0};
  }

  /// Meanwhile it fetches the next tile.
  DTRANS_INLINE static void multiply(const std::byte* tile, const std::byte* operands,
                                     std::size_t rows, MatmulSink sink) {
    std::array<Lanes<I16>, kSteps> even;
    std::array<Lanes<I16>, kSteps> odd;
    Lanes<I32> products{};
    for (std::size_t step = 0; step < kSteps; ++step) {
      DTRANS_UNROLL
      for (std::size_t v = 0; v < kBlockVectors; ++v) {
        const auto stored = load<U16>(tile + step * kStepBytes<Int8> + v * sizeof(U16));
        even[step][v] = as<I16>(stored & 0xFF);
        odd[step][v] = as<I16>(stored >> 8);
        products[v] = dot2(products[v], even[step][v], odd[step][v]);
      }
    }

    const std::size_t share = divide_up(kTileBytes<Int8>, rows);
    for (std::size_t row = 0, fetched = 0; row < rows; ++row, operands += 2 * kBlock) {
      for (; fetched < (row + 1) * share; fetched += kCacheLine)
        __builtin_prefetch(tile + kTileBytes<Int8> + fetched);
      Lanes<I32> sums;
      DTRANS_UNROLL
      for (std::size_t v = 0; v < kBlockVectors; ++v) sums[v] = sink.start(row) - products[v];
#pragma GCC unroll 2
      for (std::size_t step = 0; step < kSteps; ++step) {
        const auto evens = as<I16>(load_operand(operands + 4 * step));
        const auto odds = as<I16>(load_operand(operands + kBlock + 4 * step));
        DTRANS_UNROLL
        for (std::size_t v = 0; v < kBlockVectors; ++v)
          sums[v] = dot2(sums[v], even[step][v] + odds, odd[step][v] + evens);
      }
      sink.take(row, 0, sums);
    }
  }
};

inline constexpr MatmulKernels kInt8WithWinograd{
    [](const MatmulWork& work, std::size_t row) {
      const bool has_many = work.rows.size() >= Int8Winograd::kFewestRows;
      (has_many ? prepare<Int8Winograd> : prepare<Int8>)(work, row);
    },
    [](const MatmulWork& work, std::size_t band, std::size_t first_row, std::size_t rows) {
      const bool has_many = work.rows.size() >= Int8Winograd::kFewestRows;
      (has_many ? matmul<Int8Winograd> : matmul<Int8>)(work, band, first_row, rows);
    }};

}  // namespace dtrans::cpu::DTRANS_ISA
