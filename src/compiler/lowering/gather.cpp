#include "compiler/lowering/gather.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/support/utf8.h"

namespace dtrans::compiler {
namespace {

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

Recipe qkv_recipe(const model::Layer& layer, const model::AttentionSpec& it) {
  const auto from = [&](std::size_t head) {
    return Spread::padding(head * numerics::padded(it.head_size), it.head_size);
  };
  const std::size_t kv_heads = it.kv_layer ? 0 : it.kv_heads;
  Recipe recipe{{{&layer.query, from(0), it.qk_norm == model::QkNorm::none ? query_factor(it) : 1}},
                &layer.attention_norm};
  if (kv_heads > 0) {
    recipe.projections.push_back({&layer.key, from(it.heads)});
    recipe.projections.push_back({&layer.value, from(it.heads + kv_heads)});
  }
  if (it.output_gate)
    recipe.projections.push_back({&layer.output_gate, from(it.heads + 2 * kv_heads)});
  return recipe;
}

// The decay's argument is in base 2.
Recipe delta_input_recipe(const model::Layer& layer, const model::DeltaNetSpec& spec) {
  const DeltaRule rule = delta_rule_for(spec);
  const model::DeltaNet& it = layer.delta_net;
  return {{{&it.query_key, Spread::padding(0, spec.key_size)},
           {&it.value, Spread::padding(rule.first_value(), spec.value_size)},
           {&it.beta, {rule.first_beta()}},
           {&it.decay, {rule.first_decay()}, std::numbers::log2e_v<float>},
           {&layer.output_gate, Spread::padding(first_gate_of(rule), spec.value_size)}},
          &layer.attention_norm};
}

Recipe experts_recipe(const model::Layer& layer, const Matmul& matmul, float factor) {
  Recipe recipe;
  for (std::size_t first = 0; const model::Expert& it : layer.experts) {
    if (is_gated(matmul.epilogue)) {
      recipe.projections.push_back({&it.gate, {first, 1, 2}});
      recipe.projections.push_back({&it.up, {first + 1, 1, 2}});
      recipe.norm = &layer.feed_forward_norm;
    } else {
      recipe.projections.push_back({&it.down, {first}, factor});
    }
    first += matmul.own_outputs();
  }
  return recipe;
}

Recipe recipe_for(const model::Model& model, const Operation& operation, Role role) {
  const model::Spec& spec = model.spec;
  if (!operation.layer) {
    const double factor = spec.logit_scale / (spec.logit_cap > 0 ? spec.logit_cap : 1);
    return {{{&model.head, {}, static_cast<float>(factor)}}, &model.final_norm};
  }
  const model::Layer& layer = model.layers[*operation.layer];
  const model::LayerSpec& own = spec.layers[*operation.layer];
  const model::DeltaNetSpec delta = own.delta_net.value_or(model::DeltaNetSpec());
  const auto& matmul = std::get<Matmul>(operation.kind);
  const auto branch_scale = static_cast<float>(spec.branch_scale);
  const auto output = [&](const model::Affine& affine, Spread inputs = {}) {
    return Recipe{{{&affine, {}, branch_scale}}, nullptr, inputs};
  };
  switch (role) {
    case Role::qkv: return qkv_recipe(layer, own.attention);
    case Role::attention_output:
      return output(layer.attention_output, Spread::padding(0, own.attention.head_size));
    case Role::conv_input:
      return {{{&layer.short_conv.input, Spread::padding(0, spec.width)}}, &layer.attention_norm};
    case Role::conv_output: return output(layer.attention_output);
    case Role::delta_input: return delta_input_recipe(layer, delta);
    case Role::delta_output:
      return output(layer.attention_output, Spread::padding(0, delta.value_size));
    case Role::up:
      if (!is_gated(matmul.epilogue)) return {{{&layer.up}}, &layer.feed_forward_norm};
      return {{{&layer.gate, {0, 1, 2}}, {&layer.up, {1, 1, 2}}}, &layer.feed_forward_norm};
    case Role::down: return output(layer.down);
    case Role::router:
      return {{{&layer.router, {}, std::numbers::log2e_v<float>}}, &layer.feed_forward_norm};
    case Role::inputs_projection:
      return {{{&model.layer_inputs.projection, Spread::padding(0, spec.layer_inputs),
                static_cast<float>(1 / std::sqrt(spec.width))}}};
    case Role::input_up: return {{{&layer.input.up}}};
    case Role::input_down: return output(layer.input.down);
    default: return experts_recipe(layer, matmul, branch_scale);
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
    inputs.apply(out, columns);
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
      matrix.tensors[outputs.place(row)] = static_cast<std::uint16_t>(matrix.names.size());
      if (!bias.empty()) matrix.bias[outputs.place(row)] = bias[row];
    }
    matrix.names.push_back(quote(affine->weight.name));
  }
  if (matmul.prologue) {
    matrix.gain = read_padded(recipe.norm->weight, matmul.inputs);
    matrix.shift = read_padded(recipe.norm->bias, matmul.inputs);
  }
  // If all that enters the residual stream has zero mean, its LayerNorm is an RMSNorm.
  // Softmax cannot see a shift of all logits, and without one the head quantises far better.
  // A soft cap can see it.
  matrix.centre =
      (matmul.epilogue == Epilogue::add_residual && model.spec.norm == model::NormKind::layer) ||
      (role == Role::head && is_integer(dtype) && matmul.epilogue == Epilogue::none);
  return matrix;
}

}  // namespace dtrans::compiler
