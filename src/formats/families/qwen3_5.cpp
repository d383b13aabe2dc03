// Qwen3.5: three layers in four are Gated DeltaNet. The others attend, with QK norm, partial RoPE
// and a gate on the output.
#include "base/numerics/recurrent.h"
#include "formats/families/llama.h"

namespace dtrans::families {
namespace {

using model::DeltaNetSpec;
using model::Tensor;

constexpr std::size_t kAttentionInterval = 4;

void set_qwen3_5_layers(const std::vector<bool>& is_linear, const DeltaNetSpec& delta, Spec& spec) {
  set_qk_norm(model::QkNorm::each_head, spec);
  for (std::size_t index = 0; index < spec.layers.size(); ++index) {
    spec.layers[index].attention.output_gate = true;
    if (is_linear[index]) spec.layers[index].delta_net = delta;
  }
}

// For text alone, the sections of multimodal RoPE all have the same position.
Spec read_qwen3_5_config(const Json& config) {
  Spec spec = read_llama_like_config(config, {.kv_heads = 4,
                                              .head_size = 256,
                                              .rope = model::RopeDefaults{.share = 0.25},
                                              .context = 32768});
  read_biases(config, false, spec);
  const DeltaNetSpec delta{
      .key_heads = config["linear_num_key_heads"].whole_or(16, 1, model::kMostHeads),
      .key_size = config["linear_key_head_dim"].whole_or(128, 1, numerics::kLargestDeltaHead),
      .value_heads = config["linear_num_value_heads"].whole_or(32, 1, model::kMostHeads),
      .value_size = config["linear_value_head_dim"].whole_or(128, 1, numerics::kLargestDeltaHead),
      .taps = config["linear_conv_kernel_dim"].whole_or(4, 1, numerics::kMostTaps)};
  if (!delta.problem().empty()) config["linear_num_value_heads"].reject(delta.problem());
  const std::size_t interval =
      config["full_attention_interval"].whole_or(kAttentionInterval, 1, model::kMostLayers);
  const auto is_usually_linear = [&](std::size_t index) { return (index + 1) % interval != 0; };
  set_qwen3_5_layers(model::read_layer_types(config, "linear_attention", is_usually_linear, spec),
                     delta, spec);
  return spec;
}

// The rows of `qkv` and of `taps` are the queries, the keys, then the values.
void split_delta_net(const DeltaNetSpec& spec, const Affine& qkv, const Tensor& taps,
                     model::DeltaNet& it) {
  it.query_key = output_slice(qkv, 0, 2 * spec.keys());
  it.value = output_slice(qkv, 2 * spec.keys(), spec.values());
  it.query_key_taps = row_slice(taps, 0, 2 * spec.keys());
  it.value_taps = row_slice(taps, 2 * spec.keys(), spec.values());
}

Layer open_qwen3_5_layer(const LayerTensors& it) {
  Layer layer = open_llama_layer(it);
  if (!it.layer.delta_net) return layer;
  const DeltaNetSpec& spec = *it.layer.delta_net;
  const std::size_t channels = 2 * spec.keys() + spec.values();
  const auto input = [&](const std::string& name, std::size_t outputs) {
    return it.matrix("linear_attn.in_proj_" + name, outputs, it.spec.width, false);
  };
  model::DeltaNet& own = layer.delta_net;
  split_delta_net(spec, input("qkv", channels),
                  it.tensor("linear_attn.conv1d.weight", {channels, 1, spec.taps}), own);
  own.beta = input("b", spec.value_heads);
  own.decay = {input("a", spec.value_heads).weight,
               it.tensor("linear_attn.dt_bias", {spec.value_heads})};
  own.rates = mapped(it.tensor("linear_attn.A_log", {spec.value_heads}), [](float logarithm) {
    return static_cast<float>(numerics::exp(std::clamp(logarithm, -80.0F, 80.0F)));
  });
  own.norm = it.vector("linear_attn.norm", spec.value_size);
  layer.output_gate = input("z", spec.values());
  layer.attention_output = it.matrix("linear_attn.out_proj", it.spec.width, spec.values(), false);
  return layer;
}

// The last blocks may be a draft model's.
Spec read_qwen3_5_gguf(const model::Gguf& gguf, model::TensorList& tensors) {
  Spec spec = read_llama_like_gguf(gguf, tensors);
  for (auto drafts = gguf.whole("qwen35.nextn_predict_layers", 0, spec.layers.size() - 1, 0);
       drafts > 0; --drafts) {
    spec.layers.pop_back();
    tensors.skip("blk." + std::to_string(spec.layers.size()) + ".");
  }
  const std::size_t heads = gguf.whole("qwen35.ssm.time_step_rank", 1, model::kMostHeads);
  const DeltaNetSpec delta{
      .key_heads = gguf.whole("qwen35.ssm.group_count", 1, model::kMostHeads),
      .key_size = gguf.whole("qwen35.ssm.state_size", 1, numerics::kLargestDeltaHead),
      .value_heads = heads,
      .value_size =
          gguf.whole("qwen35.ssm.inner_size", heads, heads * numerics::kLargestDeltaHead) / heads,
      .taps = gguf.whole("qwen35.ssm.conv_kernel", 1, numerics::kMostTaps)};
  if (!delta.problem().empty()) gguf.reject("qwen35.ssm.time_step_rank", delta.problem());
  std::vector<bool> is_linear(spec.layers.size());
  for (std::size_t index = 0; index < is_linear.size(); ++index)
    is_linear[index] = tensors.has("blk." + std::to_string(index) + ".ssm_a");
  set_qwen3_5_layers(is_linear, delta, spec);
  return spec;
}

// Newer files join two matrices that older ones keep apart.
std::pair<Affine, Affine> open_pair(const LayerTensors& it, const char* joined, const char* first,
                                    std::size_t first_rows, const char* second,
                                    std::size_t second_rows) {
  const std::size_t width = it.spec.width;
  if (!it.has(std::string(joined) + ".weight"))
    return {it.matrix(first, first_rows, width, false),
            it.matrix(second, second_rows, width, false)};
  const Affine both = it.matrix(joined, first_rows + second_rows, width, false);
  return {output_slice(both, 0, first_rows), output_slice(both, first_rows, second_rows)};
}

// In GGUF, the value heads that share a key head are `key_heads` apart.
void make_sharers_neighbours(const DeltaNetSpec& spec, Layer& layer) {
  const auto order = [&](std::size_t size) -> model::Permutation {
    return
        [size, keys = spec.key_heads, sharers = spec.value_heads / spec.key_heads](std::size_t i) {
          return (i / size % sharers * keys + i / size / sharers) * size + i % size;
        };
  };
  model::DeltaNet& it = layer.delta_net;
  for (Tensor* const rows : {&it.value.weight, &it.value_taps, &layer.output_gate.weight})
    *rows = permuted_rows(*rows, order(spec.value_size));
  for (Tensor* const rows : {&it.beta.weight, &it.decay.weight})
    *rows = permuted_rows(*rows, order(1));
  for (Tensor* const row : {&it.decay.bias, &it.rates}) *row = permuted_columns(*row, order(1));
  layer.attention_output.weight =
      permuted_columns(layer.attention_output.weight, order(spec.value_size));
}

Layer open_qwen3_5_gguf_layer(const LayerTensors& it) {
  LlamaNames names = kGgufNames;
  names.feed_forward_norm = "post_attention_norm";
  Layer layer = open_named(it, names);
  if (!it.layer.delta_net) return layer;
  const DeltaNetSpec& spec = *it.layer.delta_net;
  const std::size_t channels = 2 * spec.keys() + spec.values();
  model::DeltaNet& own = layer.delta_net;
  Affine qkv;
  std::tie(qkv, layer.output_gate) =
      open_pair(it, "attn_qkv_gate", "attn_qkv", channels, "attn_gate", spec.values());
  split_delta_net(spec, qkv, it.tensor("ssm_conv1d.weight", {channels, spec.taps}), own);
  std::tie(own.beta, own.decay) =
      open_pair(it, "ssm_beta_alpha", "ssm_beta", spec.value_heads, "ssm_alpha", spec.value_heads);
  own.decay.bias = it.tensor("ssm_dt.bias", {spec.value_heads});
  own.rates = mapped(it.tensor("ssm_a", {spec.value_heads}), [](float rate) { return -rate; });
  own.norm = it.vector("ssm_norm", spec.value_size);
  layer.attention_output = it.matrix("ssm_out", it.spec.width, spec.values(), false);
  make_sharers_neighbours(spec, layer);
  return layer;
}

}  // namespace

Family qwen3_5() {
  model::CheckpointNames names = llama_names(open_qwen3_5_layer);
  names.gains_are_less_one = true;
  return {.name = "qwen3_5",
          .other_name = "qwen3_5_text",
          .read_config = read_qwen3_5_config,
          .checkpoint = names,
          .gguf_name = "qwen35",
          .read_gguf = read_qwen3_5_gguf,
          .open_gguf_layer = open_qwen3_5_gguf_layer};
}

}  // namespace dtrans::families
