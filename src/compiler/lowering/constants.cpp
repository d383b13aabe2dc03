#include "compiler/lowering/constants.h"

#include <cmath>
#include <numbers>

#include "base/support/match.h"
#include "base/support/utf8.h"
#include "compiler/lowering/gather.h"
#include "compiler/lowering/rounding.h"

namespace dtrans::compiler {
namespace {

using numerics::padded;

/// `runs` of `size` values, each padded. The tensor holds one run or all, and without it they
/// are 1.
struct Gains {
  model::Tensor tensor;
  std::size_t runs;
  std::size_t size;
  double factor = 1;
};

void write_gains(const std::vector<Gains>& all, float* to) {
  for (const auto& [tensor, runs, size, factor] : all) {
    const std::string name = quote(tensor.name);
    const std::vector<float> values = tensor.is_present() ? tensor.read_all() : std::vector{1.0F};
    for (std::size_t i = 0; i < runs * size; ++i)
      to[i / size * padded(size) + i % size] = constant(factor * values[i % values.size()], name);
    to += runs * padded(size);
  }
}

// A norm would undo a factor in the queries' matrix, so that factor goes into their gain.
std::vector<Gains> gains_for(const model::Model& model, std::size_t index, Role role) {
  const model::Spec& spec = model.spec;
  const model::Layer& layer = model.layers[index];
  const model::AttentionSpec& it = spec.layers[index].attention;
  const model::DeltaNetSpec delta = spec.layers[index].delta_net.value_or(model::DeltaNetSpec());
  const std::size_t kv_heads = it.kv_layer ? 0 : it.kv_heads;
  const Gains queries{layer.query_norm, it.heads, it.head_size, query_factor(it)};
  const Gains keys{layer.key_norm, kv_heads, it.head_size};
  switch (role) {
    case Role::qk_norm: return {queries, keys, {{}, it.value_norm ? kv_heads : 0, it.head_size}};
    case Role::query_norm: return {queries};
    case Role::key_norm: return {keys};
    case Role::attention_post_norm: return {{layer.attention_post_norm, 1, spec.width}};
    case Role::feed_forward_post_norm: return {{layer.feed_forward_post_norm, 1, spec.width}};
    case Role::input_post_norm: return {{layer.input.post_norm, 1, spec.width}};
    case Role::inputs_norm:
      return {{model.layer_inputs.norm, spec.layers.size(), spec.layer_inputs,
               1 / std::numbers::sqrt2}};
    case Role::delta_qk_norm:
      return {{{}, delta.key_heads, delta.key_size, 1 / std::sqrt(delta.key_size)},
              {{}, delta.key_heads, delta.key_size}};
    case Role::delta_norm: return {{layer.delta_net.norm, delta.value_heads, delta.value_size}};
    default: return {};
  }
}

// From [channels, taps] to [taps, padded channels].
void write_taps(const model::Tensor& tensor, const Spread& channels, const Convolution& it,
                Program& program) {
  const std::string name = quote(tensor.name);
  const std::vector<float> taps = tensor.read_all();
  for (std::size_t i = 0; i < taps.size(); ++i) {
    program.at<float>(it.weights)[i % it.taps * it.channels + channels.place(i / it.taps)] =
        constant(taps[i], name);
  }
}

void write_convolution(const model::Model& model, std::size_t index, const Convolution& it,
                       Program& program) {
  const model::Layer& layer = model.layers[index];
  if (const auto& delta = model.spec.layers[index].delta_net) {
    write_taps(layer.delta_net.query_key_taps, Spread::padding(0, delta->key_size), it, program);
    write_taps(layer.delta_net.value_taps,
               Spread::padding(delta_rule_for(*delta).first_value(), delta->value_size), it,
               program);
    return;
  }
  write_taps(layer.short_conv.taps.weight, {}, it, program);
  if (it.bias.is_present())
    write_gains({{layer.short_conv.taps.bias, 1, model.spec.width}}, program.at<float>(it.bias));
}

}  // namespace

void write_constants(const model::Model& model, const Operation& operation, Role role,
                     Program& program) {
  const std::size_t index = operation.layer.value_or(0);
  const model::Layer& layer = model.layers[index];
  match(
      operation.kind,
      [&](const VectorOp& it) {
        if (it.norm) write_gains(gains_for(model, index, role), program.at<float>(it.norm->gain));
        if (it.scale.is_present())
          write_gains({{layer.output_scale, 1, 1}}, program.at<float>(it.scale));
      },
      [&](const Convolution& it) { write_convolution(model, index, it, program); },
      [&](const DeltaRule& it) {
        write_gains({{layer.delta_net.rates, 1, it.value_heads}}, program.at<float>(it.rates));
      },
      [](const Matmul& /*is converted*/) {}, [](const Attention& /*has none*/) {},
      [](const Route& /*has none*/) {});
}

}  // namespace dtrans::compiler
