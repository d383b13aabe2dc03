// The `head_norm` operation: numerics::rms_norm and RoPE on vectors. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

template <class Format>
void head_norm(const compiler::Program& program, const compiler::HeadNorm& it, std::size_t position,
               float* row) {
  const float* const gain = program.at<float>(it.norm.gain);
  const std::size_t end = it.heads * it.head_size;
  const F32 limit = splat(numerics::kLargestInput);
  for (float* at = row; at < row + end; at += kLanes)
    store(at, max(min(load<F32>(at), limit), -limit));

  for (std::size_t head = 0; head < end; head += it.head_size) {
    const float factor = Format::norm_factor(row + head, it.head_size / kBlock, it.norm.constants);
    for (std::size_t first = head; first < head + it.head_size; first += kBlock) {
      Lanes<F32> values = load_block(row + first);
      const Lanes<F32> gains = load_block(gain + first);
      for (std::size_t v = 0; v < kBlockVectors; ++v) values[v] = values[v] * factor * gains[v];
      if (it.rope) rope_block(program, *it.rope, position, first, values);
      store_block(row + first, values);
    }
  }
}

}  // namespace dtrans::cpu::DTRANS_ISA
