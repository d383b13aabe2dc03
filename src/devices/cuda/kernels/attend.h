// The `attention` operation, for Int8 or Float. A warp takes one query and one block of 64
// positions at a time. A lane has two positions in the QK stage and the softmax, and two elements
// of each block of the head in the PV stage: its own, and the one 32 further on.
#pragma once

#include "devices/cuda/kernels/kv_cache.h"

namespace dtrans::cuda {

inline constexpr int kMostHeadBlocks = numerics::kLargestHead / kBlock;
inline constexpr int kSplitWarps = 16;
inline constexpr int kQueryWarps = 8;

/// `values` times 2^`exponent`. `add` is numerics::merge.
template <class Format, int kCount>
struct Scaled {
  using Number = typename Format::Number;

  std::array<Number, kCount> values{};
  Number exponent = Format::kNothing;

  DTRANS_DEVICE void add(const Scaled& later) {
    const Number larger = std::max(exponent, later.exponent);
    DTRANS_UNROLLED
    for (int i = 0; i < kCount; ++i) {
      values[i] = Format::scale_down(values[i], larger - exponent) +
                  Format::scale_down(later.values[i], larger - later.exponent);
    }
    exponent = larger;
  }
};

template <class Format>
DTRANS_DEVICE void store_attended(const AttendWork& work, int row, int head, int head_block,
                                  const Scaled<Format, 2>& weighted,
                                  const Scaled<Format, 1>& total) {
  const float scale =
      Format::attend_scale(weighted.exponent, total.exponent, total.values[0], *work.tables);
  float* const result =
      row_of(work.result, row, (head * work.head_blocks + head_block) * kBlock + this_lane());
  result[0] = static_cast<float>(weighted.values[0]) * scale;
  result[kWarp] = static_cast<float>(weighted.values[1]) * scale;
}

/// numerics::attend_block, in its steps. Each is for a whole warp.
template <class Format, int kQueries, int kWarps>
class BlockAttention {
 public:
  using Number = typename Format::Number;
  using Operand = typename Format::Operand;
  using Powers = Pair<typename Format::Power>;

  DTRANS_DEVICE void take_query(const AttendWork& work, int query, int row, int head) {
    const int first = query * kMostHeadBlocks;
    quantise_head<Format>(work, row, head, Rotation::hadamard, [&](int index, const auto& made) {
      queries_.template store<Slice<Operand>>(first * kBlockLanes + index, made.values);
      if (index % kBlockLanes == 0)
        query_exponents_.store(first + index / kBlockLanes, made.exponent);
    });
  }

  /// For a query whose own position is `last`, counted from the block's start.
  DTRANS_DEVICE Powers powers(const AttendWork& work, int query, Quad* tiles, int last) const {
    Pair<Number> scores{};
    for (int head_block = 0; head_block < work.head_blocks; ++head_block) {
      Quad* const tile = at(tiles, head_block, Format::kTileQuads);
      const int index = query * kMostHeadBlocks + head_block;
      const Pair<int> exponents = exponents_in(tile);
      const Pair<Number> products = multiply(tile, queries_, index);
      DTRANS_UNROLLED
      for (int half = 0; half < 2; ++half) {
        scores[half] +=
            Format::score_term(products[half], query_exponents_.load(index), exponents[half]);
      }
    }
    Powers powers;
    DTRANS_UNROLLED
    for (int half = 0; half < 2; ++half) {
      powers[half] = Format::power_of(scores[half], *work.tables);
      const int distance = last - (half * kWarp + this_lane());
      if (distance < 0 || (work.window > 0 && distance >= work.window))
        powers[half] = {0, Format::kNothing};
    }
    return powers;
  }

  DTRANS_DEVICE static Scaled<Format, 1> total(const Powers& powers) {
    const Number maximum = warp_max(std::max(powers[0].exponent, powers[1].exponent));
    const auto term = [&](const typename Format::Power& power) {
      return Format::scale_down(power.mantissa * (1 << numerics::kTotalGuardBits),
                                maximum - power.exponent);
    };
    return {{warp_sum(term(powers[0]) + term(powers[1]))}, maximum};
  }

  DTRANS_DEVICE Scaled<Format, 2> weigh(const AttendWork& work, const Powers& powers, Quad* tiles,
                                        int head_block) {
    Quad* const tile = at(tiles, work.head_blocks + head_block, Format::kTileQuads);
    const Pair<int> own = exponents_in(tile);
    const Pair<Number> exponents = {powers[0].exponent + static_cast<Number>(own[0]),
                                    powers[1].exponent + static_cast<Number>(own[1])};
    const Number largest = warp_max(std::max(exponents[0], exponents[1]));
    DTRANS_UNROLLED
    for (int half = 0; half < 2; ++half) {
      const Number weight = Format::scale_down(powers[half].mantissa, largest - exponents[half]);
      weights_.store(this_warp() * kBlock + half * kWarp + this_lane(),
                     static_cast<Operand>(weight));
    }
    __syncwarp();
    const Pair<Number> sums = multiply(tile, weights_, this_warp());
    __syncwarp();
    return {sums, largest};
  }

 private:
  DTRANS_DEVICE static Pair<int> exponents_in(Quad* tile) {
    if (!Format::kIsInteger) return {};
    const std::int8_t* const exponents = exponents_of<Format>(tile) + this_lane();
    return {exponents[0], exponents[kWarp]};
  }

  /// Block `index` of `operands` times a tile.
  template <class Operands>
  DTRANS_DEVICE static Pair<Number> multiply(const Quad* tile, const Operands& operands,
                                             int index) {
    Pair<Number> products{};
    DTRANS_UNROLLED_BY(4)
    for (int quad = 0; quad < Format::kOperandQuads; ++quad) {
      const auto own = operands.template load<Quad>(index * Format::kOperandQuads + quad);
      DTRANS_UNROLLED
      for (int half = 0; half < 2; ++half) {
        const Quad cached = load_cached(at(tile, quad, kBlock, half * kWarp + this_lane()));
        DTRANS_UNROLLED
        for (int i = 0; i < 4; ++i)
          products[half] = Format::multiply_add(products[half], cached.words[i], own.words[i]);
      }
    }
    return products;
  }

  Shared<Operand, kQueries * kMostHeadBlocks * kBlock> queries_;
  Shared<int, kQueries * kMostHeadBlocks> query_exponents_;
  Shared<Operand, kWarps * kBlock> weights_;
};

/// If no two rows share a slot, `attend_split` needs no `append` before it: two of its warps do
/// that.
DTRANS_DEVICE bool appends_key_or_value(const AttendWork& work) {
  return work.appends && !work.rows_share_slots && (this_warp() == 1 || this_warp() == 2);
}

/// For generation: a thread block has one head of one row. Its warps take blocks of positions in
/// rounds, and each round is merged in order, so nothing grows with the context.
template <class Format>
__global__ void __launch_bounds__(kSplitWarps* kWarp, Format::kIsInteger ? 2 : 1)
    attend_split(const AttendWork work) {
  using Number = typename Format::Number;
  __shared__ BlockAttention<Format, 1, kSplitWarps> attention;
  __shared__ Shared<Scaled<Format, 1>, kSplitWarps> totals;
  __shared__ Shared<Vector<Number, 2>, kSplitWarps * kMostHeadBlocks * kWarp> sums;
  __shared__ Shared<Number, kSplitWarps * kMostHeadBlocks> exponents;
  let_next_kernel_start();
  const int head = grid_column();
  const int kv_head = head / (work.heads / work.kv_heads);
  const Place place = work.places[grid_row()];
  const int blocks = place.position / kBlock + 1;
  const auto tiles_in = [&](int block) {
    return tiles_of<Format>(work, place.slot, kv_head, std::min(block, blocks - 1));
  };
  const auto prefetch = [&](int block) {
    constexpr int kBytes = 2 * Format::kTileQuads * sizeof(Quad);
    if (block < blocks && this_lane() == 0)
      prefetch_to_l2(tiles_in(block), work.head_blocks * kBytes);
  };
  const int first_block = numerics::window_start(place.position, work.window) / kBlock;
  prefetch(first_block + this_warp());
  const bool appends = appends_key_or_value(work);
  Quad* tiles = tiles_in(appends ? blocks - 1 : first_block + this_warp());
  wait_for_earlier_kernels();

  // Heads that share a KV head all append it. They write the same bytes, so none waits for another.
  if (this_warp() == 0) attention.take_query(work, 0, grid_row(), head);
  if (appends) {
    append_head<Format>(work, grid_row(), kv_head, this_warp() == 1, tiles, place.position);
    tiles = tiles_in(first_block + this_warp());
  }

  Scaled<Format, 1> total;
  Scaled<Format, 2> weighted;  // For the block of the head that this warp merges.
  for (int first = first_block; first < blocks; first += kSplitWarps) {
    __syncthreads();
    if (const int block = first + this_warp(); block < blocks) {
      prefetch(block + kSplitWarps);
      const auto powers = attention.powers(work, 0, tiles, place.position - block * kBlock);
      const Scaled<Format, 1> own_total = attention.total(powers);
      if (this_lane() == 0) totals.store(this_warp(), own_total);
      for (int head_block = 0; head_block < work.head_blocks; ++head_block) {
        const Scaled<Format, 2> own = attention.weigh(work, powers, tiles, head_block);
        const int index = this_warp() * kMostHeadBlocks + head_block;
        sums.store(index * kWarp + this_lane(), {own.values});
        if (this_lane() == 0) exponents.store(index, own.exponent);
      }
      tiles = tiles_in(block + kSplitWarps);
    }
    __syncthreads();
    const int merged = this_warp() < work.head_blocks ? std::min(+kSplitWarps, blocks - first) : 0;
    for (int warp = 0; warp < merged; ++warp) {
      const int index = warp * kMostHeadBlocks + this_warp();
      total.add(totals.load(warp));
      weighted.add({sums.load(index * kWarp + this_lane()), exponents.load(index)});
    }
  }
  if (this_warp() < work.head_blocks)
    store_attended(work, grid_row(), head, this_warp(), weighted, total);
}

/// For prompts: a warp has one head of one row, and goes through its blocks alone. The warps of a
/// thread block have neighbouring rows, so they find each other's keys and values in the L1 cache.
template <class Format>
__global__ void __launch_bounds__(kQueryWarps* kWarp, 2) attend_rows(const AttendWork work) {
  __shared__ BlockAttention<Format, kQueryWarps, kQueryWarps> attention;
  const int head = grid_column();
  const int kv_head = head / (work.heads / work.kv_heads);
  // The last rows see the most, so they start first.
  const int row = work.rows - 1 - (grid_row() * kQueryWarps + this_warp());
  wait_for_earlier_kernels();
  if (row < 0) return;
  const Place place = work.places[row];
  attention.take_query(work, this_warp(), row, head);
  __syncwarp();

  Scaled<Format, 1> total;
  std::array<Scaled<Format, 2>, kMostHeadBlocks> weighted;
  for (int block = numerics::window_start(place.position, work.window) / kBlock;
       block * kBlock <= place.position; ++block) {
    Quad* const tiles = tiles_of<Format>(work, place.slot, kv_head, block);
    const auto powers = attention.powers(work, this_warp(), tiles, place.position - block * kBlock);
    total.add(attention.total(powers));
    DTRANS_UNROLLED
    for (int i = 0; i < kMostHeadBlocks; ++i) {
      if (i < work.head_blocks) weighted[i].add(attention.weigh(work, powers, tiles, i));
    }
  }
  DTRANS_UNROLLED
  for (int i = 0; i < kMostHeadBlocks; ++i) {
    if (i < work.head_blocks) store_attended(work, row, head, i, weighted[i], total);
  }
}

}  // namespace dtrans::cuda
