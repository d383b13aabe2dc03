#include "compiler/lowering/embedding.h"

#include "base/support/utf8.h"
#include "compiler/ir/embed.h"
#include "compiler/lowering/rounding.h"

namespace dtrans::compiler {
namespace {

// Calls `write(index, row)` with each row padded.
template <class Write>
void for_each_row(const model::Tensor& table, std::size_t rows, ThreadPool& pool,
                  const Write& write) {
  const model::RowReader read = table.open();
  pool.for_each(numerics::blocks_in(rows), [&](std::size_t band) {
    std::vector<float> row(numerics::padded(table.columns));
    for (std::size_t index = band * kBlock; index < std::min(rows, (band + 1) * kBlock); ++index) {
      read(index, std::span(row).first(table.columns));
      write(index, std::span(row));
    }
  });
}

void write_tokens(const model::Tensor& table, Program& program, ThreadPool& pool) {
  const Embedding& embedding = program.embedding;
  const std::string name = quote(table.name);
  for_each_row(table, program.vocabulary, pool, [&](std::size_t token, std::span<float> row) {
    if (!is_integer(program.dtype)) {
      require_in_range(program.dtype, row, name);
      Weights{program.dtype, program.at<std::byte>(embedding.tokens)}.write_row(token, row);
      return;
    }
    centre(row.first(embedding.centred_width));
    const std::span stored(program.at<std::uint8_t>(embedding.tokens) + token * row.size(),
                           row.size());
    program.at<float>(embedding.scales)[token] = constant(round_to_int8(row, stored), name);
  });
}

void write_positions(const model::Tensor& table, Program& program, ThreadPool& pool) {
  const std::string name = quote(table.name);
  for_each_row(table, program.context, pool, [&](std::size_t position, std::span<float> row) {
    centre(row.first(program.embedding.centred_width));
    float* const out = program.at<float>(program.embedding.positions) + position * row.size();
    for (std::size_t i = 0; i < row.size(); ++i) out[i] = constant(row[i], name);
  });
}

}  // namespace

void write_embedding(const model::Model& model, Program& program, ThreadPool& pool) {
  if (!program.has_tied_head()) write_tokens(model.token_embedding, program, pool);
  if (program.embedding.positions.is_present())
    write_positions(model.position_embedding, program, pool);
}

}  // namespace dtrans::compiler
