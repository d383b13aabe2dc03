// Where the KV cache keeps a position, and how one gets there. A Format is Int8 or Float.
#pragma once

#include "devices/cuda/kernels/formats.h"

namespace dtrans::cuda {

/// One KV head's tiles for a block of positions: those of its keys, then those of its values.
template <class Format>
DTRANS_DEVICE Quad* tiles_of(const AttendWork& work, int slot, int kv_head, int block) {
  const int head_quads = 2 * work.head_blocks * Format::kTileQuads;
  if (work.page_table == nullptr)
    return at(at(work.cache, slot, work.page_quads),
              block % work.cache_blocks * work.kv_heads + kv_head, head_quads);
  const auto page = static_cast<int>(*at(work.page_table, slot, work.cache_blocks, block));
  return at(work.cache, page, work.page_quads, kv_head * head_quads);
}

template <class Format>
DTRANS_DEVICE std::int8_t* exponents_of(Quad* tile) {
  return reinterpret_cast<std::int8_t*>(tile + kBlock * Format::kOperandQuads);
}

/// A warp quantises head `head` of a row's queries, keys and values, and calls `keep(index,
/// slice)`.
template <class Format, class Keep>
DTRANS_DEVICE void quantise_head(const AttendWork& work, int row, int head, Rotation rotation,
                                 const Keep& keep) {
  const int slices = work.head_blocks * kBlockLanes;
  const float* const values = row_of(work.qkv, row, head * slices * kSlice);
  for (int first = 0; first < slices; first += kWarp) {
    const int index = first + this_lane();
    const auto made = Format::quantise(
        index < slices ? load_vector<kSlice>(at(values, index, kSlice)) : Slice<float>{}, rotation);
    if (index < slices) keep(index, made);
  }
}

/// A warp puts a row's key or value among the `tiles` of its block.
template <class Format>
DTRANS_DEVICE void append_head(const AttendWork& work, int row, int kv_head, bool is_key,
                               Quad* tiles, int position) {
  using Operand = typename Format::Operand;
  constexpr int kInQuad = kBlock / Format::kOperandQuads;
  const int within = position % kBlock;
  const auto keep = [&](int index, const ScaledSlice<Operand>& made) {
    Quad* const tile =
        at(tiles, (is_key ? 0 : work.head_blocks) + index / kBlockLanes, Format::kTileQuads);
    DTRANS_UNROLLED
    for (int i = 0; i < kSlice; ++i) {
      const int element = index % kBlockLanes * kSlice + i;
      const int input = is_key ? element : within;
      Quad* const quad = at(tile, input / kInQuad, kBlock, is_key ? within : element);
      reinterpret_cast<Operand*>(quad)[input % kInQuad] = made.values[i];
    }
    if (Format::kIsInteger && index % kBlockLanes == 0)
      exponents_of<Format>(tile)[within] = static_cast<std::int8_t>(made.exponent);
  };
  quantise_head<Format>(work, row, work.heads + (is_key ? 0 : work.kv_heads) + kv_head,
                        is_key ? Rotation::hadamard : Rotation::none, keep);
}

/// One KV head of one row: the first warp has the key, and the second the value.
template <class Format>
__global__ void __launch_bounds__(2 * kWarp) append(const AttendWork work) {
  let_next_kernel_start();
  const Place place = work.places[grid_row()];
  Quad* const tiles = tiles_of<Format>(work, place.slot, grid_column(), place.position / kBlock);
  wait_for_earlier_kernels();
  append_head<Format>(work, grid_row(), grid_column(), this_warp() == 0, tiles, place.position);
}

}  // namespace dtrans::cuda
