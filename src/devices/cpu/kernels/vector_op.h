// The `vector` operation on one row. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

/// These two are as in numerics/vector.h.
DTRANS_INLINE F32 flushed(F32 x) {
  return as<F32>(as<I32>(x) & (as<F32>(magnitude_bits(x)) >= numerics::kLeastInput));
}

DTRANS_INLINE F32 limited(F32 x) {
  const F32 limit = splat(numerics::kLargestInput);
  return max(min(flushed(x), limit), -limit);
}

template <class Format>
DTRANS_INLINE F32 combine(compiler::Combine how, F32 value, F32 second) {
  switch (how) {
    case compiler::Combine::add: return value + second;
    case compiler::Combine::multiply: break;
    case compiler::Combine::sigmoid_gate: return value * Format::sigmoid(numerics::kSilu, second);
    case compiler::Combine::silu_gate: return value * Format::activate(numerics::kSilu, second);
  }
  return value * second;
}

DTRANS_INLINE Lanes<F32> sum_of_terms(const compiler::VectorOp& it, const float* values) {
  Lanes<F32> sum = load_block(values);
  for (F32& vector : sum) vector = limited(vector);
  for (std::size_t term = 1; term < it.terms; ++term) {
    for (std::size_t v = 0; v < kBlockVectors; ++v)
      sum[v] = limited(sum[v] + limited(load<F32>(values + term * it.values + v * kLanes)));
  }
  return sum;
}

/// The steps after RoPE, for the 64 values from `first` on.
template <class Format>
DTRANS_INLINE void finish_block(const compiler::VectorOp& it, const float* scale,
                                const VectorRow& row, std::size_t first, const Lanes<F32>& values) {
  for (std::size_t v = 0; v < kBlockVectors; ++v) {
    F32 value = limited(values[v]);
    if (it.second) {
      value = combine<Format>(it.second->combine, value,
                              limited(load<F32>(row.second + first + v * kLanes)));
    }
    store(row.result + first + v * kLanes, limited(scale != nullptr ? value * *scale : value));
  }
}

template <class Format>
void vector_op(const compiler::Program& program, const compiler::VectorOp& it,
               const VectorRow& row) {
  const std::size_t group = it.norm ? it.group : it.values;
  const float* const gain = it.norm ? program.at<float>(it.norm->gain) : nullptr;
  const float* const scale = program.at<float>(it.scale);
  for (std::size_t start = 0; start < it.values; start += group) {
    for (std::size_t i = 0; i < group; i += kBlock)
      store_block(row.scratch + i, sum_of_terms(it, row.source + start + i));
    const float factor =
        it.norm ? Format::norm_factor(row.scratch, group / kBlock, it.norm->constants) : 1;

    for (std::size_t first = start; first < start + group; first += kBlock) {
      Lanes<F32> values = load_block(row.scratch + first - start);
      for (std::size_t v = 0; gain != nullptr && v < kBlockVectors; ++v)
        values[v] = values[v] * factor * load<F32>(gain + first + v * kLanes);
      if (it.rope) rope_block(program, *it.rope, row.position, first, values);
      finish_block<Format>(it, scale, row, first, values);
    }
  }
}

}  // namespace dtrans::cpu::DTRANS_ISA
