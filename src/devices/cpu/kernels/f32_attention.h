// A streaming softmax in f32, over the same blocks of positions as int8. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

class FloatAttention {
 public:
  static void append(const KvHead& cache, std::size_t position, const float* key,
                     const float* value) {
    const std::size_t within = position % kBlock;
    for (std::size_t head_block = 0; head_block < cache.head_blocks; ++head_block) {
      place_key<DType::f32>(cache.keys(position / kBlock, head_block), within,
                            key + head_block * kBlock);
      store_block(cache.values(position / kBlock, head_block) + within * kStepBytes<Float>,
                  load_block(value + head_block * kBlock));
    }
  }

  DTRANS_INLINE void begin(std::size_t query, const float* values, std::size_t head_blocks) {
    maximum_[query] = splat(kNothing);
    total_[query] = F32{};
    for (std::size_t head_block = 0; head_block < head_blocks; ++head_block) {
      queries_[head_block][query] = load_block(values + head_block * kBlock);
      weighted_[head_block][query] = Lanes<F32>{};
    }
  }

  DTRANS_INLINE void add_block(const BlockWork& work) {
    const std::size_t count = work.queries.size();
    for (std::size_t query = work.first_query; query < count; ++query)
      powers_[query] = Lanes<F32>{};
    for (std::size_t head_block = 0; head_block < work.cache.head_blocks; ++head_block) {
      multiply_block<Float>(work, work.cache.keys(work.block, head_block),
                            queries_[head_block].data(), kBlock,
                            Float::MatmulSink{powers_.data(), nullptr});
    }
    for (std::size_t query = work.first_query; query < count; ++query) {
      exponentiate(query, work.visible_to(query), work.cache.head_blocks);
    }
    for (std::size_t head_block = 0; head_block < work.cache.head_blocks; ++head_block) {
      multiply_block<Float>(work, work.cache.values(work.block, head_block), powers_.data(),
                            work.visible_to(count - 1).end,
                            Float::MatmulSink{weighted_[head_block].data(), nullptr});
    }
  }

  DTRANS_INLINE void end(std::size_t query, float* result, std::size_t head_blocks) const {
    for (std::size_t head_block = 0; head_block < head_blocks; ++head_block) {
      for (std::size_t v = 0; v < kBlockVectors; ++v) {
        store(result + head_block * kBlock + v * kLanes,
              weighted_[head_block][query][v] / total_[query]);
      }
    }
  }

 private:
  static constexpr float kNothing = -std::numeric_limits<float>::infinity();

  // Zero from 2^-64 down, before products with it go subnormal, which is slow.
  DTRANS_INLINE static F32 power_of(F32 x) { return x < -64 ? F32{} : exp2(max(x, splat(-64.0F))); }

  // Changes the scores into powers, and brings what was summed so far to the new maximum.
  DTRANS_INLINE void exponentiate(std::size_t query, Visible visible, std::size_t head_blocks) {
    Lanes<F32>& powers = powers_[query];
    hide_others(powers, visible, splat(kNothing));
    const F32 maximum = max(maximum_[query], max_of(powers));
    const F32 fading = power_of(maximum_[query] - maximum);
    for (std::size_t v = 0; v < kBlockVectors; ++v) powers[v] = power_of(powers[v] - maximum);
    maximum_[query] = maximum;
    total_[query] = total_[query] * fading + sum_of(powers);
    for (std::size_t head_block = 0; head_block < head_blocks; ++head_block) {
      for (std::size_t v = 0; v < kBlockVectors; ++v) weighted_[head_block][query][v] *= fading;
    }
  }

  std::array<PerQuery<Lanes<F32>>, kMostHeadBlocks> queries_;
  std::array<PerQuery<Lanes<F32>>, kMostHeadBlocks> weighted_;
  PerQuery<Lanes<F32>> powers_;
  PerQuery<F32> maximum_;
  PerQuery<F32> total_;
};

}  // namespace dtrans::cpu::DTRANS_ISA
