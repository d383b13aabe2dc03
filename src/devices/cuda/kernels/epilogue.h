// What a matmul does with its sums: the scale, the bias and the epilogue.
#pragma once

#include "base/numerics/matmul.h"
#include "devices/cuda/kernels/formats.h"

namespace dtrans::cuda {

/// For a thread that has two neighbouring outputs, as RoPE and SwiGLU need. Loading stands apart
/// from `finish`, so that a kernel can do other work while it waits for memory.
template <class Format>
struct OutputPair {
  using Floats = Vector<float, 2>;
  using Sums = Vector<typename Format::Number, 2>;

  struct alignas(Quad) Constants {
    Floats scales;
    Floats bias;
  };

  [[nodiscard]] DTRANS_DEVICE Constants load_constants() const {
    return {load_vector<2>(work.scales + output),
            work.bias != nullptr ? load_vector<2>(work.bias + output) : Floats{}};
  }

  /// What else the epilogue reads: the residual stream, or a cosine and a sine.
  [[nodiscard]] DTRANS_DEVICE Floats load(int row) const {
    if (work.epilogue == compiler::Epilogue::add_residual) return load_vector<2>(result(row));
    return output < work.rope.values ? load_vector<2>(angles_of(work.rope, row, output)) : Floats{};
  }

  DTRANS_DEVICE void finish(int row, float row_scale, const Sums& sums, const Constants& constants,
                            Floats loaded) const {
    Pair<float> values;
    DTRANS_UNROLLED
    for (int i = 0; i < 2; ++i) {
      values[i] =
          numerics::matmul_output(static_cast<float>(sums[i]), constants.scales[i], row_scale);
      if (work.bias != nullptr) values[i] += constants.bias[i];
    }
    const auto [even, odd] = values;
    switch (work.epilogue) {
      case compiler::Epilogue::none: break;
      case compiler::Epilogue::rope:
        if (output < work.rope.values) values = numerics::rope(even, odd, loaded[0], loaded[1]);
        break;
      case compiler::Epilogue::gelu:
        values = {Format::activate(work.tables->gelu, even),
                  Format::activate(work.tables->gelu, odd)};
        break;
      case compiler::Epilogue::erf_gelu:
        values = {Format::erf_gelu(*work.tables, even), Format::erf_gelu(*work.tables, odd)};
        break;
      case compiler::Epilogue::soft_cap:
        values = {numerics::soft_capped(Format::sigmoid(work.tables->tanh, even), work.cap),
                  numerics::soft_capped(Format::sigmoid(work.tables->tanh, odd), work.cap)};
        break;
      case compiler::Epilogue::swiglu:
        *row_of(work.result, row, output / 2) = Format::activate(work.tables->silu, even) * odd;
        return;
      case compiler::Epilogue::geglu:
        *row_of(work.result, row, output / 2) = Format::activate(work.tables->gelu, even) * odd;
        return;
      case compiler::Epilogue::add_residual: values = {even + loaded[0], odd + loaded[1]}; break;
    }
    store_vector(result(row), Floats{values});
  }

  [[nodiscard]] DTRANS_DEVICE float* result(int row) const {
    return row_of(work.result, row, output);
  }

  const MatmulWork& work;
  int output;
};

}  // namespace dtrans::cuda
