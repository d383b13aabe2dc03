#include "compiler/lowering/convert.h"

#include <array>
#include <cmath>

#include "compiler/ir/layout.h"
#include "compiler/lowering/rounding.h"

namespace dtrans::compiler {
namespace {

struct ColumnStatistics {
  std::vector<float> mean;     // Zero unless the matrix is centred.
  std::vector<double> spread;  // The root mean square about that.
  float mean_bias = 0;
};

// Sums in a fixed number of slices, so that the threads do not decide the order.
ColumnStatistics measure_columns(const Matrix& matrix, const Matmul& matmul, ThreadPool& pool) {
  constexpr std::size_t kSlices = 16;
  std::vector<double> sums(kSlices * matmul.inputs);
  std::vector<double> squares(kSlices * matmul.inputs);
  pool.for_each(kSlices, [&](std::size_t slice) {
    std::vector<float> row(matmul.inputs);
    const std::size_t count = matmul.outputs / kSlices;
    for (std::size_t output = slice * count; output < (slice + 1) * count; ++output) {
      matrix.read_row(output, row);
      for (std::size_t input = 0; input < row.size(); ++input) {
        const double weight = row[input];
        sums[slice * row.size() + input] += weight;
        squares[slice * row.size() + input] += weight * weight;
      }
    }
  });

  double rows = 0;
  double bias_sum = 0;
  for (std::size_t output = 0; output < matmul.outputs; ++output) {
    rows += matrix.factors[output] != 0 ? 1 : 0;
    bias_sum += matrix.bias[output];
  }
  ColumnStatistics statistics;
  statistics.mean_bias = matrix.centre ? static_cast<float>(bias_sum / rows) : 0;
  for (std::size_t input = 0; input < matmul.inputs; ++input) {
    double sum = 0;
    double square = 0;
    for (std::size_t slice = 0; slice < kSlices; ++slice) {
      sum += sums[slice * matmul.inputs + input];
      square += squares[slice * matmul.inputs + input];
    }
    const double mean = matrix.centre ? sum / rows : 0;
    statistics.mean.push_back(static_cast<float>(mean));
    // The floor covers what cancellation loses in a column that is almost constant.
    const double variance = std::max(square / rows - mean * mean, mean * mean * 0x1p-40);
    statistics.spread.push_back(std::sqrt(variance));
  }
  return statistics;
}

// How a norm's gain is shared between the activations and the weights' columns.
struct GainSplit {
  std::vector<float> activations;
  std::vector<float> weights;
};

// Training makes a column small where its channel is large, so the column's size is a measure of
// the channel that needs no calibration text. Each side takes the square root of it.
GainSplit balance(const std::vector<float>& gain, const std::vector<double>& spread) {
  GainSplit split;
  for (std::size_t input = 0; input < gain.size(); ++input) {
    const auto share = static_cast<float>(std::sqrt(std::fabs(gain[input]) * spread[input]));
    const float kept = std::max(share, numerics::kLeastConstant);
    split.activations.push_back(kept);
    split.weights.push_back(gain[input] / kept);
  }
  return split;
}

// Independent partial sums, so that the loop vectorises in a fixed order.
double dot_in_double(std::span<const float> left, std::span<const float> right) {
  std::array<double, 8> partial{};
  for (std::size_t first = 0; first < right.size(); first += partial.size()) {
    for (std::size_t i = 0; i < partial.size(); ++i) {
      partial[i] += static_cast<double>(left[first + i]) * right[first + i];
    }
  }
  double sum = 0;
  for (const double part : partial) sum += part;
  return sum;
}

// Returns the row's scale. Devices rotate the activations too, which multiplies sums by 64.
float write_int8_row(std::span<float> row, std::span<const float> column_factors,
                     std::size_t output, const Weights& weights) {
  for (std::size_t input = 0; input < column_factors.size(); ++input) {
    row[input] *= column_factors[input];
  }
  for (std::size_t block = 0; block < row.size() / kBlock; ++block) {
    numerics::rotate(numerics::block_of(row, block));
  }
  std::vector<std::uint8_t> stored(row.size());
  const float scale = round_to_int8(row, stored);
  weights.write_row(output, stored);
  return scale / kBlock;
}

}  // namespace

void convert(const Matrix& matrix, Program& program, const Matmul& matmul, ThreadPool& pool) {
  const bool is_int8 = program.dtype == DType::int8;
  const bool balances = is_int8 && matmul.prologue.has_value();
  const ColumnStatistics columns =
      balances || matrix.centre ? measure_columns(matrix, matmul, pool) : ColumnStatistics{};
  const GainSplit gain =
      balances ? balance(matrix.gain, columns.spread) : GainSplit{matrix.gain, {}};
  for (std::size_t input = 0; input < gain.activations.size(); ++input) {
    program.at<float>(matmul.gain())[input] = constant(gain.activations[input], matrix.names[0]);
  }

  pool.for_each(matmul.outputs / kBlock, [&](std::size_t band) {
    std::vector<float> row(matmul.inputs);
    for (std::size_t output = band * kBlock; output < (band + 1) * kBlock; ++output) {
      const double factor = matrix.factors[output];
      matrix.read_row(output, row);
      if (matrix.centre && factor != 0) {
        for (std::size_t input = 0; input < row.size(); ++input) row[input] -= columns.mean[input];
      }
      if (matmul.bias.is_present()) {
        const double bias =
            matrix.bias[output] - columns.mean_bias + dot_in_double(row, matrix.shift);
        program.at<float>(matmul.bias)[output] = constant(factor * bias, matrix.name_of(output));
      }
      float scale = 1;
      if (is_int8) {
        scale = write_int8_row(row, gain.weights, output, program.weights_of(matmul));
      } else {
        require_in_range(program.dtype, row, matrix.name_of(output));
        program.weights_of(matmul).write_row(output, row);
      }
      program.at<float>(matmul.scales)[output] = constant(factor * scale, matrix.name_of(output));
    }
  });
}

}  // namespace dtrans::compiler
