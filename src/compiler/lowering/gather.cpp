#include "compiler/lowering/gather.h"

#include <algorithm>
#include <cmath>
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

struct Part {
  const model::Affine* affine;
  Spread outputs = {};
  float factor = 1;
};

struct Recipe {
  std::vector<Part> parts;
  const model::Affine* norm = nullptr;
  Spread inputs = {};
};

// log2(e) is folded in, so that softmax works in base 2.
float score_factor(const model::Shape& shape, std::size_t layer) {
  double factor = std::numbers::log2e;
  if (shape.scores_over_root_head_size) factor /= std::sqrt(static_cast<double>(shape.head_size));
  if (shape.scores_over_layer_number) factor /= static_cast<double>(layer + 1);
  return static_cast<float>(factor);
}

Recipe recipe_for(const model::Model& model, const Program& program, const Linear& linear) {
  if (linear.role == Role::head) return {{{&model.head}}, &model.final_norm};
  const model::Layer& layer = model.layers[linear.layer];
  const auto heads_from = [&](std::size_t head) {
    return Spread{head * program.head_size, model.shape.head_size, program.head_size};
  };
  switch (linear.role) {
    case Role::qkv:
      return {{{&layer.query, heads_from(0), score_factor(model.shape, linear.layer)},
               {&layer.key, heads_from(program.heads)},
               {&layer.value, heads_from(program.heads + program.kv_heads)}},
              &layer.attention_norm};
    case Role::attention_output: return {{{&layer.attention_output}}, nullptr, heads_from(0)};
    case Role::up:
      if (linear.finish == Finish::gelu) return {{{&layer.up}}, &layer.feed_forward_norm};
      return {{{&layer.gate, {0, 1, 2}}, {&layer.up, {1, 1, 2}}}, &layer.feed_forward_norm};
    default: return {{{&layer.down}}};
  }
}

std::vector<float> read_padded(const model::Tensor& vector, std::size_t size) {
  if (!vector.is_present()) return {};
  std::vector<float> values = vector.read_all();
  values.resize(size);
  return values;
}

model::RowReader combined_rows(const Recipe& recipe, std::size_t outputs, ThreadPool& pool) {
  struct Origin {
    std::size_t part;
    std::size_t row;
  };
  const std::size_t none = recipe.parts.size();
  std::vector<Origin> origins(outputs, {none, 0});
  std::vector<model::RowReader> readers(recipe.parts.size());
  pool.for_each(recipe.parts.size(), [&](std::size_t index) {
    const Part& part = recipe.parts[index];
    readers[index] = part.affine->weight.open();
    for (std::size_t row = 0; row < part.affine->weight.rows; ++row) {
      origins[part.outputs.place(row)] = {index, row};
    }
  });
  return
      [none, origins = std::move(origins), readers = std::move(readers), inputs = recipe.inputs,
       columns = recipe.parts[0].affine->weight.columns](std::size_t output, std::span<float> out) {
        const auto [part, row] = origins[output];
        const std::size_t filled = part == none ? 0 : columns;
        std::fill(out.begin() + static_cast<std::ptrdiff_t>(filled), out.end(), 0.0F);
        if (filled == 0) return;
        readers[part](row, out.first(columns));
        if (inputs.length == inputs.stride) return;
        for (std::size_t i = columns; i-- > 0;) std::swap(out[i], out[inputs.place(i)]);
      };
}

}  // namespace

Matrix gather(const model::Model& model, const Program& program, const Linear& linear,
              ThreadPool& pool) {
  const Recipe recipe = recipe_for(model, program, linear);
  Matrix matrix;
  matrix.read_row = combined_rows(recipe, linear.outputs, pool);
  matrix.factors.resize(linear.outputs);
  matrix.bias.resize(linear.outputs);
  matrix.parts.resize(linear.outputs);
  for (const auto& [affine, outputs, factor] : recipe.parts) {
    const std::vector<float> bias = read_padded(affine->bias, affine->weight.rows);
    for (std::size_t row = 0; row < affine->weight.rows; ++row) {
      matrix.factors[outputs.place(row)] = factor;
      matrix.parts[outputs.place(row)] = static_cast<std::uint8_t>(matrix.names.size());
      if (!bias.empty()) matrix.bias[outputs.place(row)] = bias[row];
    }
    matrix.names.push_back(quote(affine->weight.name));
  }
  if (recipe.norm != nullptr) {
    matrix.gain = read_padded(recipe.norm->weight, linear.inputs);
    matrix.shift = read_padded(recipe.norm->bias, linear.inputs);
  }
  // If all that enters the residual stream has zero mean, its LayerNorm is an RMSNorm.
  // Softmax cannot see a shift of all logits, and without one the head quantises far better.
  matrix.centre =
      (linear.finish == Finish::add_residual && model.shape.norm == model::NormKind::layer) ||
      (linear.finish == Finish::logits && is_integer(program.dtype));
  return matrix;
}

}  // namespace dtrans::compiler
