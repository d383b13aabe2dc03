#include "compiler/lowering/embedding.h"

#include "base/support/utf8.h"
#include "compiler/ir/embed.h"
#include "compiler/lowering/gather.h"
#include "compiler/lowering/rounding.h"

namespace dtrans::compiler {
namespace {

// Calls `write(index, row)` with each row, whose runs of `length` columns are padded one by one.
template <class Write>
void for_each_row(const model::Tensor& table, std::size_t rows, std::size_t length,
                  ThreadPool& pool, const Write& write) {
  const model::RowReader read = table.open();
  pool.for_each(numerics::blocks_in(rows), [&](std::size_t band) {
    std::vector<float> row(table.columns / length * numerics::padded(length));
    for (std::size_t index = band * kBlock; index < std::min(rows, (band + 1) * kBlock); ++index) {
      read(index, std::span(row).first(table.columns));
      std::ranges::fill(std::span(row).subspan(table.columns), 0.0F);
      if (length < table.columns) Spread::padding(0, length).apply(row, table.columns);
      write(index, std::span(row));
    }
  });
}

void write_tokens(const model::Tensor& table, std::size_t length, double factor,
                  const Embedding& embedding, Program& program, ThreadPool& pool) {
  const std::string name = quote(table.name);
  const auto write = [&](std::size_t token, std::span<float> row) {
    if (!is_integer(program.dtype)) {
      require_in_range(program.dtype, row, name);
      Weights{program.dtype, program.at<std::byte>(embedding.tokens)}.write_row(token, row);
      return;
    }
    centre(row.first(embedding.centred_width));
    const std::span stored(program.at<std::uint8_t>(embedding.tokens) + token * row.size(),
                           row.size());
    program.at<float>(embedding.scales)[token] =
        constant(factor * round_to_int8(row, stored), name);
  };
  for_each_row(table, program.vocabulary, length, pool, write);
}

void write_positions(const model::Tensor& table, Program& program, ThreadPool& pool) {
  const std::string name = quote(table.name);
  for_each_row(
      table, program.context, table.columns, pool, [&](std::size_t position, std::span<float> row) {
        centre(row.first(program.embedding.centred_width));
        float* const out = program.at<float>(program.embedding.positions) + position * row.size();
        for (std::size_t i = 0; i < row.size(); ++i) out[i] = constant(row[i], name);
      });
}

}  // namespace

void write_embedding(const model::Model& model, Program& program, ThreadPool& pool) {
  const model::Spec& spec = model.spec;
  if (!program.has_tied_head()) {
    write_tokens(model.token_embedding, spec.width, spec.embedding_scale, program.embedding,
                 program, pool);
  }
  if (program.layer_embedding) {
    write_tokens(model.layer_inputs.embedding, spec.layer_inputs, spec.layer_embedding_scale(),
                 *program.layer_embedding, program, pool);
  }
  if (program.embedding.positions.is_present())
    write_positions(model.position_embedding, program, pool);
}

}  // namespace dtrans::compiler
