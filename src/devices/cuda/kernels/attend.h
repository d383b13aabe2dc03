// The KV append and the `attend` operation, for Int8 or Float.
#pragma once

#include "devices/cuda/kernels/formats.h"

namespace dtrans::cuda {

inline constexpr int kMostHeadBlocks = numerics::kLargestHead / kBlock;
inline constexpr int kMostAttendWarps = 16;

/// `tile` counts the block's key tiles, then its value tiles.
template <class Format>
DTRANS_DEVICE Quad* tile_of(const AttendWork& work, Place place, int kv_head, int block, int tile) {
  const auto page = static_cast<int>(*at(work.page_table, place.slot, work.cache_blocks, block));
  Quad* const head =
      at(work.cache, page, work.page_quads, kv_head * 2 * work.head_blocks * Format::kTileQuads);
  return at(head, tile, Format::kTileQuads);
}

template <class Format>
DTRANS_DEVICE std::int8_t* exponents_of(Quad* tile) {
  return reinterpret_cast<std::int8_t*>(tile + kBlock * Format::kQuads);
}

template <class Format>
DTRANS_DEVICE int exponent_at(Quad* tile, int position) {
  return Format::kIsInteger ? exponents_of<Format>(tile)[position] : 0;
}

/// Block `index` of a row's queries, keys and values.
DTRANS_DEVICE Pair<float> load_qkv(const AttendWork& work, int index) {
  const int blocks = (work.heads + 2 * work.kv_heads) * work.head_blocks;
  return load_block(at(work.qkv, grid_row() * blocks + index, kBlock));
}

/// One block of one row's KV head: the first warp has the key, and the second the value.
template <class Format>
__global__ void __launch_bounds__(2 * kWarp) append(const AttendWork work) {
  constexpr int kInQuad = kBlock / Format::kQuads;
  const bool is_key = this_warp() == 0;
  const Place place = work.places[grid_row()];
  const int within = place.position % kBlock;
  const int first = (work.heads + this_warp() * work.kv_heads) * work.head_blocks;
  const auto made = Format::make_block(load_qkv(work, first + grid_column()),
                                       is_key ? Rotation::hadamard : Rotation::none);

  Quad* const tile =
      tile_of<Format>(work, place, grid_column() / work.head_blocks, place.position / kBlock,
                      this_warp() * work.head_blocks + grid_column() % work.head_blocks);
  DTRANS_UNROLLED
  for (int half = 0; half < 2; ++half) {
    const int element = half * kWarp + this_lane();
    const int input = is_key ? element : within;
    Quad* const quad = at(tile, input / kInQuad, kBlock, is_key ? within : element);
    reinterpret_cast<typename Format::Operand*>(quad)[input % kInQuad] = made.values[half];
  }
  if (Format::kIsInteger && this_lane() == 0)
    exponents_of<Format>(tile)[within] = static_cast<std::int8_t>(made.exponent);
}

/// Block `index` of `operands` times a tile.
template <class Format, class SharedOperands>
DTRANS_DEVICE Pair<typename Format::Number> multiply_cached(const Quad* tile,
                                                            const SharedOperands& operands,
                                                            int index) {
  Pair<typename Format::Number> products{};
  DTRANS_UNROLLED_BY(4)
  for (int quad = 0; quad < Format::kQuads; ++quad) {
    const Operands<Format> loaded = {operands.template load<Quad>(index * Format::kQuads + quad)};
    DTRANS_UNROLLED
    for (int half = 0; half < 2; ++half)
      products[half] = multiply_quad<Format>(
          products[half], load_cached(at(tile, quad, kBlock, half * kWarp + this_lane())), loaded);
  }
  return products;
}

/// What one query's warps share. A lane is a position in the QK stage and the softmax, and
/// an element of the head in the PV stage.
template <class Format>
class Attention {
 public:
  using Number = typename Format::Number;

  /// `value` times 2^`exponent`.
  struct Scaled {
    Number value = 0;
    Number exponent = Format::kNothing;

    DTRANS_DEVICE void add(Number other, Number its_exponent) {
      const Number larger = std::max(exponent, its_exponent);
      value = Format::scale_down(value, larger - exponent) +
              Format::scale_down(other, larger - its_exponent);
      exponent = larger;
    }
  };

  DTRANS_DEVICE void take_query(int head_block, Pair<float> values) {
    const auto made = Format::make_block(values, Rotation::hadamard);
    query_.store(head_block * kBlock + this_lane(), made.values[0]);
    query_.store(head_block * kBlock + kWarp + this_lane(), made.values[1]);
    if (this_lane() == 0) query_exponents_.store(head_block, made.exponent);
  }

  /// numerics::attend_block, by one warp.
  DTRANS_DEVICE void attend_block(const AttendWork& work, Quad* tiles, int visible) {
    const Powers powers = exponentiate(multiply_qk(tiles, work.head_blocks), visible, *work.tables);
    for (int head_block = 0; head_block < work.head_blocks; ++head_block)
      multiply_pv(powers, at(tiles, work.head_blocks + head_block, Format::kTileQuads), head_block);
  }

  /// numerics::merge with one warp's block, for this thread's element.
  DTRANS_DEVICE void merge(int warp, Scaled& total, Scaled& weighted) const {
    total.add(totals_.load(warp), maxima_.load(warp));
    weighted.add(weighted_.load(warp * kMostHeadBlocks * kBlock + this_thread()),
                 weighted_exponents_.load(warp * kMostHeadBlocks + this_thread() / kBlock));
  }

 private:
  using Powers = Pair<typename Format::Power>;

  DTRANS_DEVICE Pair<Number> multiply_qk(Quad* tiles, int head_blocks) const {
    Pair<Number> scores{};
    for (int head_block = 0; head_block < head_blocks; ++head_block) {
      Quad* const tile = at(tiles, head_block, Format::kTileQuads);
      const Pair<Number> products = multiply_cached<Format>(tile, query_, head_block);
      DTRANS_UNROLLED
      for (int half = 0; half < 2; ++half)
        scores[half] += Format::score_term(products[half], query_exponents_.load(head_block),
                                           exponent_at<Format>(tile, half * kWarp + this_lane()));
    }
    return scores;
  }

  DTRANS_DEVICE Powers exponentiate(Pair<Number> scores, int visible, const Tables& tables) {
    Powers powers;
    DTRANS_UNROLLED
    for (int half = 0; half < 2; ++half) {
      powers[half] = Format::power_of(scores[half], tables);
      if (half * kWarp + this_lane() >= visible) powers[half] = {0, Format::kNothing};
    }
    const Number maximum = warp_max(powers[0].exponent, powers[1].exponent);
    const auto term = [&](const typename Format::Power& power) {
      return Format::scale_down(power.mantissa * (1 << numerics::kTotalGuardBits),
                                maximum - power.exponent);
    };
    const Number total = warp_sum(term(powers[0]) + term(powers[1]));
    if (this_lane() == 0) {
      maxima_.store(this_warp(), maximum);
      totals_.store(this_warp(), total);
    }
    return powers;
  }

  DTRANS_DEVICE void multiply_pv(const Powers& powers, Quad* tile, int head_block) {
    Pair<Number> exponents;
    DTRANS_UNROLLED
    for (int half = 0; half < 2; ++half)
      exponents[half] = powers[half].exponent +
                        static_cast<Number>(exponent_at<Format>(tile, half * kWarp + this_lane()));
    const Number largest = warp_max(exponents[0], exponents[1]);
    DTRANS_UNROLLED
    for (int half = 0; half < 2; ++half) {
      const Number weight = Format::scale_down(powers[half].mantissa, largest - exponents[half]);
      weights_.store(this_warp() * kBlock + half * kWarp + this_lane(),
                     static_cast<typename Format::Operand>(weight));
    }
    __syncwarp();
    const Pair<Number> sums = multiply_cached<Format>(tile, weights_, this_warp());
    __syncwarp();

    const int index = this_warp() * kMostHeadBlocks + head_block;
    weighted_.store(index * kBlock + this_lane(), sums[0]);
    weighted_.store(index * kBlock + kWarp + this_lane(), sums[1]);
    if (this_lane() == 0) weighted_exponents_.store(index, largest);
  }

  Shared<typename Format::Operand, kMostHeadBlocks * kBlock> query_;
  Shared<int, kMostHeadBlocks> query_exponents_;
  // By warp.
  Shared<typename Format::Operand, kMostAttendWarps * kBlock> weights_;
  Shared<Number, kMostAttendWarps> maxima_;
  Shared<Number, kMostAttendWarps> totals_;
  Shared<Number, kMostAttendWarps * kMostHeadBlocks * kBlock> weighted_;
  Shared<Number, kMostAttendWarps * kMostHeadBlocks> weighted_exponents_;
};

/// One head of one row, with a thread at least for each of its elements. The warps take blocks of
/// positions in rounds, and each round is merged in order, so nothing grows with the context.
template <class Format>
__global__ void __launch_bounds__(kMostAttendWarps* kWarp, 1) attend(const AttendWork work) {
  __shared__ Attention<Format> attention;
  const int head = grid_column();
  const int kv_head = head / (work.heads / work.kv_heads);
  const Place place = work.places[grid_row()];
  const int blocks = place.position / kBlock + 1;
  const bool has_element = this_thread() < work.head_blocks * kBlock;
  if (this_warp() < work.head_blocks)
    attention.take_query(this_warp(), load_qkv(work, head * work.head_blocks + this_warp()));

  typename Attention<Format>::Scaled total;
  typename Attention<Format>::Scaled weighted;
  for (int first = 0; first < blocks; first += warp_count()) {
    __syncthreads();
    if (const int block = first + this_warp(); block < blocks)
      attention.attend_block(work, tile_of<Format>(work, place, kv_head, block, 0),
                             place.position + 1 - block * kBlock);
    __syncthreads();
    for (int warp = 0; has_element && warp < std::min(warp_count(), blocks - first); ++warp)
      attention.merge(warp, total, weighted);
  }
  if (!has_element) return;
  *at(work.result, grid_row() * work.heads + head, work.head_blocks * kBlock, this_thread()) =
      static_cast<float>(weighted.value) *
      Format::attend_scale(weighted.exponent, total.exponent, total.value, *work.tables);
}

}  // namespace dtrans::cuda
