#include "compiler/ir/embed.h"

#include <numeric>

namespace dtrans::compiler {

void centre(std::span<float> row) {
  if (row.empty()) return;
  const double sum = std::accumulate(row.begin(), row.end(), 0.0);
  const auto mean = static_cast<float>(sum / static_cast<double>(row.size()));
  for (float& value : row) value -= mean;
}

void embed(const Program& program, const Embedding& embedding, Token token, std::size_t position,
           std::span<float> values) {
  const std::size_t width = values.size();
  const auto row = static_cast<std::size_t>(token);
  if (is_integer(program.dtype)) {
    const auto* const table = program.at<std::uint8_t>(embedding.tokens);
    const float scale = program.at<float>(embedding.scales)[row];
    for (std::size_t i = 0; i < width; ++i) {
      values[i] = static_cast<float>(from_stored(table[row * width + i])) * scale;
    }
  } else {
    const Weights table{program.dtype, program.data.at<std::byte>(embedding.tokens.offset)};
    table.read_row(row, values);
    centre(values.first(embedding.centred_width));
    for (float& value : values) value *= embedding.factor;
  }
  if (const auto* const positions = program.at<float>(embedding.positions)) {
    for (std::size_t i = 0; i < width; ++i) values[i] += positions[position * width + i];
  }
}

}  // namespace dtrans::compiler
