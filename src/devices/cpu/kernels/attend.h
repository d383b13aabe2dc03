// The `attend` operation, for any Attention: the walk over blocks of positions. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

inline constexpr std::size_t kMostHeadBlocks = numerics::kLargestHead / kBlock;

template <class T>
using PerQuery = std::array<T, kTaskQueries>;

/// The positions of a block that a query sees.
struct Visible {
  std::size_t first;
  std::size_t end;
};

/// Sets the score of every position that is not `visible` to `hidden`.
template <class Vector>
DTRANS_INLINE void hide_others(Lanes<Vector>& scores, Visible visible, Vector hidden) {
  if (visible.end - visible.first == kBlock) return;
  for (std::size_t v = 0; v < kBlockVectors; ++v) {
    const I32 positions = lane_numbers() + static_cast<int>(v * kLanes);
    const I32 is_seen = (positions >= static_cast<int>(visible.first)) &
                        (positions < static_cast<int>(visible.end));
    scores[v] = is_seen != 0 ? scores[v] : hidden;
  }
}

/// A key is one output of its tile, and a value one input.
template <DType kDType, class Element>
DTRANS_INLINE void place_key(std::byte* tile, std::size_t position, const Element* key) {
  for (std::size_t i = 0; i < kBlock; i += compiler::step_inputs(kDType))
    store(tile + compiler::place_in_band(kDType, position, i), load<std::uint32_t>(key + i));
}

/// Which queries and positions one block concerns.
struct BlockWork {
  const KvHead& cache;
  std::span<const Query> queries;  ///< Later ones' windows start after this block.
  std::size_t block;
  std::size_t first_query;  ///< Earlier ones end before this block.

  [[nodiscard]] DTRANS_INLINE Visible visible_to(std::size_t query) const {
    const std::size_t position = queries[query].position;
    const std::size_t start = block * kBlock;
    return {std::max(numerics::window_start(position, cache.window), start) - start,
            std::min(position + 1 - start, kBlock)};
  }
};

template <class Attention>
void attend(const KvHead& cache, std::span<const Query> queries) {
  Attention attention;
  for (std::size_t query = 0; query < queries.size(); ++query) {
    attention.begin(query, queries[query].values, cache.head_blocks);
  }
  const auto first_block = [&](std::size_t query) {
    return numerics::window_start(queries[query].position, cache.window) / kBlock;
  };
  BlockWork work{cache, queries.first(1), first_block(0), 0};
  for (; work.block <= queries.back().position / kBlock; ++work.block) {
    while (queries[work.first_query].position < work.block * kBlock) ++work.first_query;
    while (work.queries.size() < queries.size() && first_block(work.queries.size()) <= work.block)
      work.queries = queries.first(work.queries.size() + 1);
    attention.add_block(work);
  }
  for (std::size_t query = 0; query < queries.size(); ++query) {
    attention.end(query, queries[query].result, cache.head_blocks);
  }
}

/// Multiplies the block's queries by one of its tiles, and fetches the same tile of the next.
template <class Format, class Sink>
DTRANS_INLINE void multiply_block(const BlockWork& work, const std::byte* tile,
                                  const void* operands, std::size_t inputs, const Sink& sink) {
  const bool is_last = work.block == work.queries.back().position / kBlock;
  // After its last block, a thread most likely goes on to the first block of the next head.
  const std::byte* const next =
      is_last ? work.cache.keys(0, 0) + work.cache.stride : work.cache.keys(work.block + 1, 0);
  const std::byte* const upcoming = next + (tile - work.cache.keys(work.block, 0));
  __builtin_prefetch(upcoming + kTileBytes<Format>);
  multiply_tile<Format>(tile, static_cast<const std::byte*>(operands), work.first_query,
                        work.queries.size(), inputs, upcoming, sink);
}

}  // namespace dtrans::cpu::DTRANS_ISA
