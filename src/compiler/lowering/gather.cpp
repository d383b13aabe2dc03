#include "compiler/lowering/gather.h"

#include <algorithm>
#include <numbers>

#include "base/support/utf8.h"

namespace dtrans::compiler {
namespace {

// Runs of `length` indices that start `stride` apart: heads that are padded one by one,
// or two matrices that interleave.
struct Spread {
  std::size_t first = 0;
  std::size_t length = 1;
  std::size_t stride = 1;

  [[nodiscard]] std::size_t place(std::size_t index) const {
    return first + index / length * stride + index % length;
  }
};

// One tensor of the checkpoint, and where its rows go.
struct Projection {
  const model::Affine* affine;
  Spread outputs = {};
  float factor = 1;
};

struct Recipe {
  std::vector<Projection> projections;
  const model::Affine* norm = nullptr;
  Spread inputs = {};
};

Recipe recipe_for(const model::Model& model, const Operation& operation, Role role) {
  if (!operation.layer) return {{{&model.head}}, &model.final_norm};
  const model::Layer& layer = model.layers[*operation.layer];
  const auto& [attention, feed_forward] = model.spec.layers[*operation.layer];
  const auto heads_from = [size = attention.head_size](std::size_t head) {
    return Spread{head * numerics::padded(size), size, numerics::padded(size)};
  };
  switch (role) {
    case Role::qkv:
      return {{{&layer.query, heads_from(0), attention.qk_norm ? 1 : query_factor(attention)},
               {&layer.key, heads_from(attention.heads)},
               {&layer.value, heads_from(attention.heads + attention.kv_heads)}},
              &layer.attention_norm};
    case Role::attention_output: return {{{&layer.attention_output}}, nullptr, heads_from(0)};
    case Role::up:
      if (feed_forward.activation == model::Activation::gelu)
        return {{{&layer.up}}, &layer.feed_forward_norm};
      return {{{&layer.gate, {0, 1, 2}}, {&layer.up, {1, 1, 2}}}, &layer.feed_forward_norm};
    case Role::down: return {{{&layer.down}}};
    case Role::head:
    case Role::qk_norm:
    case Role::attend: break;
  }
  return {{{&model.head}}, &model.final_norm};
}

std::vector<float> read_padded(const model::Tensor& vector, std::size_t size) {
  if (!vector.is_present()) return {};
  std::vector<float> values = vector.read_all();
  values.resize(size);
  return values;
}

model::RowReader combined_rows(const Recipe& recipe, std::size_t outputs, ThreadPool& pool) {
  struct Origin {
    std::size_t projection;
    std::size_t row;
  };
  const std::size_t none = recipe.projections.size();
  std::vector<Origin> origins(outputs, {none, 0});
  std::vector<model::RowReader> readers(recipe.projections.size());
  pool.for_each(recipe.projections.size(), [&](std::size_t index) {
    const Projection& projection = recipe.projections[index];
    readers[index] = projection.affine->weight.open();
    for (std::size_t row = 0; row < projection.affine->weight.rows; ++row) {
      origins[projection.outputs.place(row)] = {index, row};
    }
  });
  return [none, origins = std::move(origins), readers = std::move(readers), inputs = recipe.inputs,
          columns = recipe.projections[0].affine->weight.columns](std::size_t output,
                                                                  std::span<float> out) {
    const auto [projection, row] = origins[output];
    const std::size_t filled = projection == none ? 0 : columns;
    std::fill(out.begin() + static_cast<std::ptrdiff_t>(filled), out.end(), 0.0F);
    if (filled == 0) return;
    readers[projection](row, out.first(columns));
    if (inputs.length == inputs.stride) return;
    for (std::size_t i = columns; i-- > 0;) std::swap(out[i], out[inputs.place(i)]);
  };
}

}  // namespace

float query_factor(const model::AttentionSpec& attention) {
  return static_cast<float>(std::numbers::log2e * attention.scale());
}

Matrix gather(const model::Model& model, DType dtype, const Operation& operation, Role role,
              ThreadPool& pool) {
  const auto& matmul = std::get<Matmul>(operation.kind);
  const Recipe recipe = recipe_for(model, operation, role);
  Matrix matrix;
  matrix.read_row = combined_rows(recipe, matmul.outputs, pool);
  matrix.factors.resize(matmul.outputs);
  matrix.bias.resize(matmul.outputs);
  matrix.tensors.resize(matmul.outputs);
  for (const auto& [affine, outputs, factor] : recipe.projections) {
    const std::vector<float> bias = read_padded(affine->bias, affine->weight.rows);
    for (std::size_t row = 0; row < affine->weight.rows; ++row) {
      matrix.factors[outputs.place(row)] = factor;
      matrix.tensors[outputs.place(row)] = static_cast<std::uint8_t>(matrix.names.size());
      if (!bias.empty()) matrix.bias[outputs.place(row)] = bias[row];
    }
    matrix.names.push_back(quote(affine->weight.name));
  }
  if (recipe.norm != nullptr) {
    matrix.gain = read_padded(recipe.norm->weight, matmul.inputs);
    matrix.shift = read_padded(recipe.norm->bias, matmul.inputs);
  }
  // If all that enters the residual stream has zero mean, its LayerNorm is an RMSNorm.
  // Softmax cannot see a shift of all logits, and without one the head quantises far better.
  matrix.centre =
      (matmul.epilogue == Epilogue::add_residual && model.spec.norm == model::NormKind::layer) ||
      (role == Role::head && is_integer(dtype));
  return matrix;
}

}  // namespace dtrans::compiler
