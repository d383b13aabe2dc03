// The `matmul` operation, for any Format. See target.h.
#pragma once

namespace dtrans::cpu::DTRANS_ISA {

DTRANS_INLINE void prefetch_block(const float* values) {
  for (std::size_t i = 0; i < kBlock; i += kCacheLine / sizeof(float))
    __builtin_prefetch(values + i);
}

template <class Format>
void prepare(const MatmulWork& work, std::size_t row) {
  const float* const source = work.rows[row].source;
  const float* const next = work.rows[std::min(row + 1, work.rows.size() - 1)].source;
  const float* const gain = work.program.at<float>(work.matmul.gain());
  const std::size_t blocks = work.matmul.inputs / kBlock;
  const std::size_t rows = work.rows.size();
  for (std::size_t block = 0; block < blocks; ++block) {
    Lanes<F32> values = load_block(source + block * kBlock);
    prefetch_block(next + block * kBlock);
    if (gain != nullptr) {
      const Lanes<F32> gains = load_block(gain + block * kBlock);
      for (std::size_t v = 0; v < kBlockVectors; ++v) values[v] *= gains[v];
    }
    const std::size_t place = block * rows + row;
    Format::prepare_block(values, work.operands + place * kOperandBytes<Format>, work.terms[place]);
  }
  const auto& prologue = work.matmul.prologue;
  const float norm_factor =
      gain != nullptr && prologue ? Format::norm_factor(source, blocks, prologue->constants) : 1;
  work.rows[row].scale *= Format::settle_row(work.terms + row, blocks, rows) * norm_factor;
}

/// numerics::rope on each pair; `angles` holds a cosine and a sine for each.
DTRANS_INLINE F32 rope(F32 values, F32 angles) {
  const F32 straight = values * spread_in_pairs<0>(angles);
  const F32 crossed = swap_lanes<1>(values) * spread_in_pairs<1>(angles);
  return (lane_numbers() & 1) != 0 ? straight + crossed : straight - crossed;
}

/// On the 64 values of a row from `first` on, if they are among those that rotate.
DTRANS_INLINE void rope_block(const compiler::Program& program, const compiler::Rope& it,
                              std::size_t position, std::size_t first, Lanes<F32>& values) {
  if (first >= it.values) return;
  const compiler::RopeTable& table = program.rope_tables[it.table];
  const Lanes<F32> angles = load_block(program.at<float>(table.angles) +
                                       position * table.head_size + first % table.head_size);
  for (std::size_t v = 0; v < kBlockVectors; ++v) values[v] = rope(values[v], angles[v]);
}

template <class Format>
DTRANS_INLINE void run_epilogue(const MatmulWork& work, std::size_t band, std::size_t row,
                                Lanes<F32> outputs) {
  const compiler::Program& program = work.program;
  const std::size_t first = band * kBlock;
  float* const result = work.rows[row].result;
  switch (work.matmul.epilogue) {
    case compiler::Epilogue::none: break;
    case compiler::Epilogue::rope:
      rope_block(program, work.matmul.rope, work.rows[row].position, first, outputs);
      break;
    case compiler::Epilogue::add_residual:
      for (std::size_t v = 0; v < kBlockVectors; ++v)
        outputs[v] += load<F32>(result + first + v * kLanes);
      break;
    case compiler::Epilogue::gelu:
      for (std::size_t v = 0; v < kBlockVectors; ++v)
        outputs[v] = Format::activate(numerics::kGelu, outputs[v]);
      break;
    case compiler::Epilogue::erf_gelu:
      for (F32& output : outputs) output = Format::erf_gelu(output);
      break;
    case compiler::Epilogue::soft_cap:
      for (F32& output : outputs)
        output = (2 * Format::sigmoid(numerics::kTanh, output) - 1) * work.matmul.cap;
      break;
    case compiler::Epilogue::swiglu:
    case compiler::Epilogue::geglu:
      for (std::size_t v = 0; v < kBlockVectors; v += 2) {
        const F32 gate = Format::activate(
            work.matmul.epilogue == compiler::Epilogue::geglu ? numerics::kGelu : numerics::kSilu,
            every_other<0>(outputs[v], outputs[v + 1]));
        store(result + (first + v * kLanes) / 2, gate * every_other<1>(outputs[v], outputs[v + 1]));
      }
      return;
  }
  store_block(result + first, outputs);
}

/// Each tile of weights is read once and stays in L1 while the rows pass it.
template <class Format>
void matmul(const MatmulWork& work, std::size_t band, std::size_t first_row, std::size_t rows) {
  const std::size_t blocks = work.matmul.inputs / kBlock;
  const std::size_t first = work.first_output + band * kBlock;
  constexpr bool kHasBands = std::is_same_v<Format, MixedWidths>;
  const auto [offset, bits] = kHasBands
                                  ? work.matmul.bands[first / kBlock]
                                  : compiler::Band{first / kBlock * blocks * kTileBytes<Format>,
                                                   compiler::weight_bits(Format::kDType)};
  const std::byte* tile = work.program.at<std::byte>(work.matmul.weights) + offset;

  const float* const scales_at = work.program.at<float>(work.matmul.scales) + first;
  const float* const bias = work.program.at<float>(work.matmul.bias);
  prefetch_block(scales_at);
  if (bias != nullptr) prefetch_block(bias + first);

  // A few rows pass a tile sooner than memory answers, so they fetch further ahead.
  const std::size_t ahead =
      std::max<std::size_t>(kTileBytes<Format>, rows > 1 && rows <= 32 ? 12288 : 0);

  std::array<Lanes<typename Format::Sum>, kTaskRows> sums;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t v = 0; v < kBlockVectors; ++v) sums[row][v] = typename Format::Sum{};
  }
  for (std::size_t block = 0; block < blocks; ++block, tile += bits * compiler::kPlaneBytes) {
    const std::size_t place = block * work.rows.size() + first_row;
    const std::byte* const operands = work.operands + place * kOperandBytes<Format>;
    const typename Format::MatmulSink sink{sums.data(), work.terms + place};
    if constexpr (kHasBands) {
      Format::multiply(tile, bits, operands, rows, sink);
    } else if constexpr (requires { Format::multiply; }) {
      Format::multiply(tile, operands, rows, sink);
    } else {
      multiply_tile<Format>(tile, operands, 0, rows, kBlock, tile + ahead, sink);
    }
  }

  const Lanes<F32> scales = load_block(scales_at);
  for (std::size_t row = 0; row < rows; ++row) {
    // Rows lie too far apart for the processor to foresee.
    if (row + 8 < rows) prefetch_block(work.rows[first_row + row + 8].result + band * kBlock);
    Lanes<F32> outputs;
    for (std::size_t v = 0; v < kBlockVectors; ++v) {
      outputs[v] = Format::as_float(sums[row][v]) * scales[v] * work.rows[first_row + row].scale;
      if (bias != nullptr) outputs[v] += load<F32>(bias + first + v * kLanes);
    }
    run_epilogue<Format>(work, band, first_row + row, outputs);
  }
}

}  // namespace dtrans::cpu::DTRANS_ISA
