// The one multiply loop: some rows of 64 operands times a 64 x 64 tile. It serves the weights,
// the keys and the values, in every dtype. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

inline constexpr std::size_t kCacheLine = 64;

// A Format says how a step's weights become vectors, and how they are summed. A product takes four
// bytes of operands; a step of narrow weights unpacks into `kParts` vectors, one for each.
template <class Format>
inline constexpr std::size_t kOperandBytes = compiler::bytes_of(Format::kOperands, kBlock);
template <class Format>
inline constexpr std::size_t kTileBytes = compiler::bytes_of(Format::kDType, kBlock* kBlock);
template <class Format>
inline constexpr std::size_t kStepBytes = compiler::step_bytes(Format::kDType);
template <class Format>
inline constexpr std::size_t kParts =
    compiler::step_inputs(Format::kDType) / compiler::step_inputs(Format::kOperands);

// Fewer rows leave registers for more outputs.
constexpr std::size_t vectors_for(RegisterTile registers, std::size_t rows) {
  return std::min(std::bit_floor(registers.rows * registers.vectors / rows), kBlockVectors);
}

// Zen 1 reads a stream a tenth faster if it is fetched only 1 KiB ahead, and past the L2 cache.
// That is too late for several rows, which take a tile in strips and so need all of it at once.
template <class Format, std::size_t kRows, std::size_t kBytes>
DTRANS_INLINE void prefetch_stream([[maybe_unused]] const std::byte* tile,
                                   const std::byte* upcoming, std::size_t offset) {
#if defined(__x86_64__)
  if (kRows == 1 && __builtin_cpu_is("znver1") && upcoming == tile + kTileBytes<Format>) {
    DTRANS_UNROLL
    for (std::size_t line = 0; line < kBytes; line += kCacheLine)
      __builtin_prefetch(tile + offset + line + 1024, /*for writing=*/0, /*locality=*/0);
    return;
  }
#endif
  DTRANS_UNROLL
  for (std::size_t line = 0; line < kBytes; line += kCacheLine)
    __builtin_prefetch(upcoming + offset + line);
}

/// `sink.start(row)` is what a row's sums start from. `sink.take(row, first, sums)` receives its
/// vectors from `first` on. With `kStreams`, each step prefetches as many bytes as it reads.
template <class Format, std::size_t kRows, bool kStreams, class Sink>
DTRANS_INLINE void multiply_rows(const std::byte* tile, const std::byte* operands,
                                 std::size_t first_row, std::size_t steps,
                                 const std::byte* upcoming, Sink sink) {
  using Sum = typename Format::Sum;
  constexpr std::size_t kVectors = vectors_for(Format::kRegisters, kRows);
  constexpr std::size_t kStoredBytes = kStepBytes<Format> / kBlockVectors;
  for (std::size_t first = 0; first < kBlockVectors; first += kVectors) {
    std::array<std::array<Sum, kVectors>, kRows> sums;
    DTRANS_UNROLL
    for (std::size_t row = 0; row < kRows; ++row) {
      DTRANS_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) sums[row][v] = sink.start(first_row + row);
    }
    const std::byte* const rows = operands + first_row * kOperandBytes<Format>;
#pragma GCC unroll 1  // Unrolled, GCC spills the sums.
    for (std::size_t step = 0; step < steps; ++step) {
      const std::size_t offset = step * kStepBytes<Format> + first * kStoredBytes;
      if constexpr (kStreams) {
        const std::size_t read = (first * steps + step * kVectors) * kStoredBytes;
        prefetch_stream<Format, kRows, kVectors * kStoredBytes>(tile, upcoming, read);
      }
      DTRANS_UNROLL
      for (std::size_t part = 0; part < kParts<Format>; ++part) {
        std::array<Sum, kVectors> weights;
        DTRANS_UNROLL
        for (std::size_t v = 0; v < kVectors; ++v)
          weights[v] = Format::load_weights(tile + offset + v * kStoredBytes, part);
        DTRANS_UNROLL
        for (std::size_t row = 0; row < kRows; ++row) {
          const Sum operand = Format::load_operand(rows + row * kOperandBytes<Format> +
                                                   (step * kParts<Format> + part) * 4);
          DTRANS_UNROLL
          for (std::size_t v = 0; v < kVectors; ++v)
            sums[row][v] = Format::accumulate(sums[row][v], weights[v], operand);
        }
      }
    }
    DTRANS_UNROLL
    for (std::size_t row = 0; row < kRows; ++row) sink.take(first_row + row, first, sums[row]);
  }
}

template <class Format, std::size_t kMostRows, bool kStreams, class Sink>
DTRANS_INLINE void multiply_some_rows(const std::byte* tile, const std::byte* operands,
                                      std::size_t first_row, std::size_t rows, std::size_t steps,
                                      const std::byte* upcoming, Sink sink) {
  if (rows >= kMostRows) {
    multiply_rows<Format, kMostRows, kStreams>(tile, operands, first_row, steps, upcoming, sink);
  } else if constexpr (kMostRows > 1) {
    multiply_some_rows<Format, kMostRows - 1, kStreams>(tile, operands, first_row, rows, steps,
                                                        upcoming, sink);
  }
}

/// Multiplies rows `first_row` to `end_row` by the first `inputs` inputs of `tile`, and meanwhile
/// fetches the tile at `upcoming`, which need not exist.
template <class Format, class Sink>
DTRANS_INLINE void multiply_tile(const std::byte* tile, const std::byte* operands,
                                 std::size_t first_row, std::size_t end_row, std::size_t inputs,
                                 const std::byte* upcoming, Sink sink) {
  constexpr std::size_t kRows = Format::kRegisters.rows;
  const std::size_t steps = divide_up(inputs, compiler::step_inputs(Format::kDType));
  const std::size_t rows = end_row - first_row;
  const std::size_t groups = divide_up(rows, kRows);
  // With few groups, a group's share of the prefetches would be a burst that stalls the core until
  // memory answers. So the first group issues them all, step by step.
  constexpr std::size_t kFewGroups = 3;
  const bool streams = kPrefetchesStreams && groups <= kFewGroups;
  if (streams)
    multiply_some_rows<Format, kRows, true>(tile, operands, first_row, rows, steps, upcoming, sink);
  const std::size_t share = streams || rows == 1 ? 0 : kTileBytes<Format> / groups;
  std::size_t fetched = 0;
  for (std::size_t group = streams ? 1 : 0; group < groups; ++group) {
    for (; fetched < (group + 1) * share; fetched += kCacheLine)
      __builtin_prefetch(upcoming + fetched);
    const std::size_t row = first_row + group * kRows;
    multiply_some_rows<Format, kRows, false>(tile, operands, row, end_row - row, steps, upcoming,
                                             sink);
  }
}

}  // namespace dtrans::cpu::DTRANS_ISA
