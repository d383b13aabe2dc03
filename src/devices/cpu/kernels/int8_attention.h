// base/numerics/attend.h on vectors, bit for bit. A lane is a position in the QK stage and the
// softmax, and an element of the head in the PV stage. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

class Int8Attention {
 public:
  static void append(const KvHead& cache, std::size_t position, const float* key,
                     const float* value) {
    const std::size_t within = position % kBlock;
    for (std::size_t head_block = 0; head_block < cache.head_blocks; ++head_block) {
      append_key(cache.keys(position / kBlock, head_block), within, key + head_block * kBlock);
      append_value(cache.values(position / kBlock, head_block), within,
                   value + head_block * kBlock);
    }
  }

  DTRANS_INLINE void begin(std::size_t query, const float* values, std::size_t head_blocks) {
    maximum_[query] = kNothing;
    total_[query] = 0;
    for (std::size_t index = 0; index < head_blocks; ++index) {
      HeadBlock& head_block = head_blocks_[index];
      const VectorBlock block =
          quantise(load_block(values + index * kBlock), numerics::Rotation::hadamard);
      store_bytes(head_block.query[query].data(), block.values);
      head_block.query_start[query] = offset_correction(block.values);
      head_block.query_exponent[query] = block.exponent;
      head_block.weighted_exponent[query] = kNothing;
      for (std::size_t v = 0; v < kBlockVectors; ++v) head_block.weighted[query][v] = I32{};
    }
  }

  DTRANS_INLINE void add_block(const BlockWork& work) {
    for (std::size_t head_block = 0; head_block < work.cache.head_blocks; ++head_block)
      multiply_qk(work, head_block);
    for (std::size_t query = work.first_query; query < work.queries.size(); ++query) {
      exponentiate(query, work.visible_to(query));
    }
    for (std::size_t head_block = 0; head_block < work.cache.head_blocks; ++head_block)
      multiply_pv(work, head_block);
  }

  DTRANS_INLINE void end(std::size_t query, float* result, std::size_t head_blocks) const {
    for (std::size_t index = 0; index < head_blocks; ++index) {
      const HeadBlock& head_block = head_blocks_[index];
      const float scale = numerics::attend_scale(head_block.weighted_exponent[query],
                                                 maximum_[query], total_[query]);
      for (std::size_t v = 0; v < kBlockVectors; ++v) {
        store(result + index * kBlock + v * kLanes,
              to_float(head_block.weighted[query][v]) * scale);
      }
    }
  }

 private:
  // Far enough below any real exponent to shift everything out.
  static constexpr std::int32_t kNothing = -(1 << 30);

  struct HeadBlock {
    PerQuery<Lanes<I32>> weighted;
    PerQuery<std::array<std::int8_t, kBlock>> query;
    PerQuery<std::int32_t> query_start;
    PerQuery<std::int32_t> query_exponent;
    PerQuery<std::int32_t> weighted_exponent;
  };

  /// Keeps each query's products as they are.
  struct ProductSink {
    Lanes<I32>* products;
    const std::int32_t* starts;

    [[nodiscard]] DTRANS_INLINE I32 start(std::size_t query) const { return splat(starts[query]); }
    template <std::size_t kCount>
    DTRANS_INLINE void take(std::size_t query, std::size_t first,
                            const std::array<I32, kCount>& sums) const {
      DTRANS_UNROLL
      for (std::size_t v = 0; v < kCount; ++v) products[query][first + v] = sums[v];
    }
  };

  DTRANS_INLINE static Lanes<I32> exponents_of(const std::byte* tile) {
    const auto* const bytes = reinterpret_cast<const std::int8_t*>(tile + kTileBytes<Int8>);
    Lanes<I32> exponents;
    for (std::size_t v = 0; v < kBlockVectors; ++v) exponents[v] = load_bytes(bytes + v * kLanes);
    return exponents;
  }

  DTRANS_INLINE static void append_key(std::byte* tile, std::size_t within, const float* key) {
    const VectorBlock block = quantise(load_block(key), numerics::Rotation::hadamard);
    std::array<std::uint8_t, kBlock> stored;
    store_bytes(stored.data(), block.values);
    for (std::uint8_t& weight : stored) weight ^= compiler::kWeightOffset;
    place_key<DType::int8>(tile, within, stored.data());
    tile[kTileBytes<Int8> + within] = static_cast<std::byte>(block.exponent);
  }

  // A lane of a step holds one element of four positions, so a value is one byte of each lane.
  DTRANS_INLINE static void append_value(std::byte* tile, std::size_t within, const float* value) {
    const VectorBlock block = quantise(load_block(value), numerics::Rotation::none);
    std::byte* const step = tile + within / 4 * kStepBytes<Int8>;
    const std::size_t shift = within % 4 * 8;
    for (std::size_t v = 0; v < kBlockVectors; ++v) {
      const U32 others = load<U32>(step + v * sizeof(U32)) & ~(0xFFU << shift);
      const U32 ours = as<U32>(block.values[v] + compiler::kWeightOffset) << shift;
      store(step + v * sizeof(U32), others | ours);
    }
    tile[kTileBytes<Int8> + within] = static_cast<std::byte>(block.exponent);
  }

  DTRANS_INLINE void multiply_qk(const BlockWork& work, std::size_t index) {
    const HeadBlock& head_block = head_blocks_[index];
    const std::byte* const tile = work.cache.keys(work.block, index);
    multiply_block<Int8>(work, tile, head_block.query.data(), kBlock,
                         ProductSink{products_.data(), head_block.query_start.data()});
    const Lanes<I32> key_exponents = exponents_of(tile);
    for (std::size_t query = work.first_query; query < work.queries.size(); ++query) {
      for (std::size_t v = 0; v < kBlockVectors; ++v) {
        const I32 shift =
            numerics::kRotationBits - head_block.query_exponent[query] - key_exponents[v];
        const I32 term = products_[query][v] * (1 << numerics::kScoreFractionBits) >>
                         min(max(shift, I32{}), splat(numerics::kLongestShift));
        scores_[query][v] = index == 0 ? term : scores_[query][v] + term;
      }
    }
  }

  // Leaves the powers' exponents in `scores_`.
  DTRANS_INLINE void exponentiate(std::size_t query, Visible visible) {
    constexpr int kUnusedBits = numerics::kScoreFractionBits - numerics::kIndexBits;
    Lanes<I32>& scores = scores_[query];
    for (std::size_t v = 0; v < kBlockVectors; ++v) {
      const I32 index = scores[v] >> kUnusedBits & static_cast<int>(numerics::kTableSize - 1);
      mantissas_[query][v] = look_up(numerics::kSoftmaxPowers, index);
      scores[v] >>= numerics::kScoreFractionBits;
    }
    hide_others(scores, visible, splat(kNothing));
    const I32 maximum = max_of(scores);
    Lanes<I32> terms;
    for (std::size_t v = 0; v < kBlockVectors; ++v) {
      terms[v] =
          round_shift(mantissas_[query][v] << numerics::kTotalGuardBits, maximum - scores[v]);
    }
    const int merged = std::max(maximum_[query], maximum[0]);
    total_[query] = numerics::round_shift(total_[query], merged - maximum_[query]) +
                    numerics::round_shift(sum_of(terms)[0], merged - maximum[0]);
    maximum_[query] = merged;
  }

  DTRANS_INLINE void multiply_pv(const BlockWork& work, std::size_t index) {
    const std::byte* const tile = work.cache.values(work.block, index);
    const Lanes<I32> value_exponents = exponents_of(tile);
    alignas(kCacheLine) PerQuery<std::array<std::int8_t, kBlock>> weights;
    PerQuery<std::int32_t> starts;
    PerQuery<std::int32_t> block_exponents;
    for (std::size_t query = work.first_query; query < work.queries.size(); ++query) {
      Lanes<I32> exponents;
      for (std::size_t v = 0; v < kBlockVectors; ++v)
        exponents[v] = scores_[query][v] + value_exponents[v];
      const I32 largest = max_of(exponents);
      Lanes<I32> rounded;
      for (std::size_t v = 0; v < kBlockVectors; ++v) {
        rounded[v] = round_shift(mantissas_[query][v], largest - exponents[v]);
      }
      store_bytes(weights[query].data(), rounded);
      starts[query] = offset_correction(rounded);
      block_exponents[query] = largest[0];
    }
    multiply_block<Int8>(work, tile, weights.data(), work.visible_to(work.queries.size() - 1).end,
                         ProductSink{products_.data(), starts.data()});

    HeadBlock& head_block = head_blocks_[index];
    for (std::size_t query = work.first_query; query < work.queries.size(); ++query) {
      const int earlier = head_block.weighted_exponent[query];
      const int merged = std::max(earlier, block_exponents[query]);
      for (std::size_t v = 0; v < kBlockVectors; ++v) {
        head_block.weighted[query][v] =
            round_shift(head_block.weighted[query][v], merged - earlier) +
            round_shift(products_[query][v], merged - block_exponents[query]);
      }
      head_block.weighted_exponent[query] = merged;
    }
  }

  std::array<HeadBlock, kMostHeadBlocks> head_blocks_;
  PerQuery<Lanes<I32>> products_;
  PerQuery<Lanes<I32>> scores_;
  PerQuery<Lanes<I32>> mantissas_;
  PerQuery<std::int32_t> maximum_;
  PerQuery<std::int32_t> total_;
};

}  // namespace dtrans::cpu::DTRANS_ISA
