#include "formats/model/checkpoint.h"

#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "formats/model/safetensors.h"

namespace dtrans::model {
namespace {

// Names are the same whether the whole model or only its body was saved. Buffers are no weights.
TensorList list_tensors(Folder& folder) {
  StoredTensors tensors;
  for (auto& [name, tensor] : open_safetensors(folder)) {
    std::string_view bare = name;
    for (const std::string_view prefix : {"_orig_mod.", "transformer.", "model."}) {
      if (bare.starts_with(prefix)) bare.remove_prefix(prefix.size());
    }
    const bool is_buffer = name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") ||
                           name.ends_with(".rotary_emb.inv_freq");
    if (!is_buffer && !tensors.emplace(bare, std::move(tensor)).second) {
      fail(ErrorKind::bad_input, "{} holds tensor {} under two names", folder.describe(),
           quote(bare));
    }
  }
  return {std::move(tensors), folder.describe()};
}

Layer gpt2_layer(TensorList& names, const std::string& prefix, const Shape& shape) {
  const std::size_t width = shape.width;
  // These matrices are stored [inputs, outputs].
  const auto stored = [&](const char* name, std::size_t inputs, std::size_t outputs) {
    return names.affine(prefix + name, {inputs, outputs}, outputs);
  };
  const auto turned = [](const Affine& affine) {
    return Affine{transposed(affine.weight), affine.bias};
  };
  const Affine qkv = stored("attn.c_attn", width, 3 * width);
  const auto third = [&](std::size_t index) {
    return turned({column_slice(qkv.weight, index * width, width),
                   column_slice(qkv.bias, index * width, width)});
  };
  return {
      .attention_norm = names.affine(prefix + "ln_1", {width}, width),
      .query = third(0),
      .key = third(1),
      .value = third(2),
      .attention_output = turned(stored("attn.c_proj", width, width)),
      .feed_forward_norm = names.affine(prefix + "ln_2", {width}, width),
      .gate = {},
      .up = turned(stored("mlp.c_fc", width, shape.hidden)),
      .down = turned(stored("mlp.c_proj", shape.hidden, width)),
  };
}

// The hub's Llamas pair each element of a head's first half with one of its second half.
Affine with_neighbouring_pairs(const Affine& affine, std::size_t head_size) {
  const Permutation source = [head_size](std::size_t output) {
    const std::size_t within = output % head_size;
    return output - within + within / 2 + within % 2 * (head_size / 2);
  };
  return {permuted_rows(affine.weight, source),
          affine.bias.is_present() ? permuted_columns(affine.bias, source) : Tensor{}};
}

Layer llama_layer(TensorList& names, const std::string& prefix, const Shape& shape) {
  const auto matrix = [&](const char* name, std::size_t outputs, std::size_t inputs, bool bias) {
    return names.affine(prefix + name, {outputs, inputs}, bias ? outputs : 0);
  };
  const std::size_t width = shape.width;
  const std::size_t queries = shape.heads * shape.head_size;
  const std::size_t keys = shape.kv_heads * shape.head_size;
  return {
      .attention_norm = names.affine(prefix + "input_layernorm", {width}, 0),
      .query = with_neighbouring_pairs(matrix("self_attn.q_proj", queries, width, shape.qkv_bias),
                                       shape.head_size),
      .key = with_neighbouring_pairs(matrix("self_attn.k_proj", keys, width, shape.qkv_bias),
                                     shape.head_size),
      .value = matrix("self_attn.v_proj", keys, width, shape.qkv_bias),
      .attention_output = matrix("self_attn.o_proj", width, queries, shape.attention_output_bias),
      .feed_forward_norm = names.affine(prefix + "post_attention_layernorm", {width}, 0),
      .gate = matrix("mlp.gate_proj", shape.hidden, width, shape.feed_forward_bias),
      .up = matrix("mlp.up_proj", shape.hidden, width, shape.feed_forward_bias),
      .down = matrix("mlp.down_proj", width, shape.hidden, shape.feed_forward_bias),
  };
}

// A tied matrix is saved under either of its names, or under both; and two may differ.
void open_embedding_and_head(TensorList& names, const std::string& embedding_name, Model& model) {
  const std::string head_name = "lm_head.weight";
  const bool tied = model.shape.tied_head;
  const bool only_head = tied && !names.has(embedding_name) && names.has(head_name);
  const StoredTensor& embedding = names.stored(only_head ? head_name : embedding_name);
  const StoredTensor& head = tied && !names.has(head_name) ? embedding : names.stored(head_name);

  model.token_embedding = embedding.as_tensor({model.shape.vocabulary, model.shape.width});
  model.shape.tied_head = &head == &embedding;
  model.head.weight = head.as_tensor({model.shape.vocabulary, model.shape.width});
  names.refuse_unused("lm_head.");
}

}  // namespace

Model open_checkpoint(Folder& folder, const Shape& shape) {
  const bool is_gpt2 = shape.architecture == "gpt2";
  TensorList names = list_tensors(folder);
  Model model;
  model.shape = shape;
  open_embedding_and_head(names, is_gpt2 ? "wte.weight" : "embed_tokens.weight", model);
  if (is_gpt2) {
    model.position_embedding = names.stored("wpe.weight").as_tensor({shape.context, shape.width});
  }
  for (std::size_t layer = 0; layer < shape.layers; ++layer) {
    const std::string prefix = fmt::format("{}.{}.", is_gpt2 ? "h" : "layers", layer);
    model.layers.push_back((is_gpt2 ? gpt2_layer : llama_layer)(names, prefix, shape));
    names.refuse_unused(prefix);
  }
  model.final_norm =
      names.affine(is_gpt2 ? "ln_f" : "norm", {shape.width}, is_gpt2 ? shape.width : 0);
  names.describe_in(model, is_gpt2 ? "h.0.mlp.c_fc.weight" : "layers.0.mlp.up_proj.weight");
  model.identity += File(folder.require("config.json")).identity();
  return model;
}

}  // namespace dtrans::model
