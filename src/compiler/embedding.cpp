#include "compiler/embedding.h"

#include <numeric>

#include "compiler/layout.h"
#include "compiler/rounding.h"
#include "support/utf8.h"

namespace dtrans::compiler {
namespace {

// Calls `write(index, row)` with each row padded, and centred if the model has LayerNorms.
template <class Write>
void for_each_row(const model::Model& model, const model::Tensor& table, std::size_t rows,
                  ThreadPool& pool, const Write& write) {
  const model::RowReader read = table.open();
  pool.for_each(numerics::blocks_in(rows), [&](std::size_t band) {
    std::vector<float> padded(numerics::padded(table.columns));
    const std::span<float> row = std::span(padded).first(table.columns);
    for (std::size_t index = band * kBlock; index < std::min(rows, (band + 1) * kBlock); ++index) {
      read(index, row);
      if (model.shape.norm == model::NormKind::layer) {
        const double sum = std::accumulate(row.begin(), row.end(), 0.0);
        const auto mean = static_cast<float>(sum / static_cast<double>(row.size()));
        for (float& value : row) value -= mean;
      }
      write(index, std::span<const float>(padded));
    }
  });
}

}  // namespace

void write_embedding(const model::Model& model, Program& program, ThreadPool& pool) {
  const Embedding& embedding = program.embedding;
  const std::size_t width = program.width;
  const std::string token_name = quote(model.token_embedding.name);
  for_each_row(model, model.token_embedding, program.vocabulary, pool,
               [&](std::size_t token, std::span<const float> row) {
                 float scale = 1;
                 if (program.dtype == DType::int8) {
                   scale = round_to_int8(
                       row, {program.at<std::uint8_t>(embedding.tokens) + token * width, width});
                 } else {
                   std::copy(row.begin(), row.end(),
                             program.at<float>(embedding.tokens) + token * width);
                 }
                 program.at<float>(embedding.scales)[token] = constant(scale, token_name);
               });

  if (!embedding.positions.is_present()) return;
  const std::string position_name = quote(model.position_embedding.name);
  for_each_row(model, model.position_embedding, program.context, pool,
               [&](std::size_t position, std::span<const float> row) {
                 float* const out = program.at<float>(embedding.positions) + position * width;
                 for (std::size_t i = 0; i < width; ++i) out[i] = constant(row[i], position_name);
               });
}

void embed(const Program& program, Token token, std::size_t position, std::span<float> residual) {
  const Embedding& embedding = program.embedding;
  const std::size_t width = program.width;
  const auto index = static_cast<std::size_t>(token);
  if (program.dtype == DType::int8) {
    const std::uint8_t* const row = program.at<std::uint8_t>(embedding.tokens) + index * width;
    const float scale = program.at<float>(embedding.scales)[index];
    for (std::size_t i = 0; i < width; ++i) {
      residual[i] = static_cast<float>(from_stored(row[i])) * scale;
    }
  } else {
    std::copy_n(program.at<float>(embedding.tokens) + index * width, width, residual.begin());
  }
  if (const float* const positions = program.at<float>(embedding.positions)) {
    for (std::size_t i = 0; i < width; ++i) residual[i] += positions[position * width + i];
  }
}

}  // namespace dtrans::compiler
