#include "model/checkpoint.h"

#include <set>

#include "model/safetensors.h"
#include "support/fail.h"
#include "support/utf8.h"

namespace dtrans::model {
namespace {

// Finds tensors whether the whole model or only its body was saved, and notes which were used.
class Names {
 public:
  explicit Names(Folder& folder) : folder_(folder.describe()) {
    for (auto& [name, tensor] : open_safetensors(folder)) {
      std::string_view bare = name;
      for (const std::string_view prefix : {"_orig_mod.", "transformer.", "model."}) {
        if (bare.starts_with(prefix)) bare.remove_prefix(prefix.size());
      }
      if (!tensors_.emplace(bare, std::move(tensor)).second) {
        fail(ErrorKind::bad_input, "{} holds tensor {} under two names", folder_, quote(bare));
      }
    }
  }

  [[nodiscard]] bool has(const std::string& name) const { return tensors_.contains(name); }

  const StoredTensor& stored(const std::string& name) {
    if (!has(name)) fail(ErrorKind::bad_input, "{} lacks the tensor {}", folder_, quote(name));
    used_.insert(name);
    return tensors_.at(name);
  }

  Affine affine(const std::string& name, const std::vector<std::uint64_t>& dimensions,
                std::size_t bias_size) {
    Affine affine{stored(name + ".weight").as_tensor(dimensions), {}};
    if (bias_size > 0) affine.bias = stored(name + ".bias").as_tensor({bias_size});
    return affine;
  }

  // A tensor that we would skip inside a layer means that the layer computes something else.
  void refuse_unused(const std::string& prefix) const {
    for (auto at = tensors_.lower_bound(prefix);
         at != tensors_.end() && at->first.starts_with(prefix); ++at) {
      const std::string& name = at->first;
      const bool is_buffer = name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") ||
                             name.ends_with(".rotary_emb.inv_freq");
      if (!is_buffer && !used_.contains(name)) {
        fail(ErrorKind::unsupported, "{} has the tensor {}, for which config.json has no place",
             folder_, quote(at->second.name));
      }
    }
  }

 private:
  std::string folder_;
  StoredTensors tensors_;
  std::set<std::string> used_;
};

Layer gpt2_layer(Names& names, const std::string& prefix, const Shape& shape) {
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

Layer llama_layer(Names& names, const std::string& prefix, const Shape& shape) {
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
void open_embedding_and_head(Names& names, const std::string& embedding_name, Model& model) {
  const std::string head_name = "lm_head.weight";
  const bool tied = model.shape.tied_head;
  const bool only_head = tied && !names.has(embedding_name) && names.has(head_name);
  const StoredTensor& embedding = names.stored(only_head ? head_name : embedding_name);
  const StoredTensor& head = tied && !names.has(head_name) ? embedding : names.stored(head_name);

  model.token_embedding = embedding.as_tensor({model.shape.vocabulary, model.shape.width});
  model.shape.tied_head = &head == &embedding;
  model.head.weight = head.as_tensor({model.shape.vocabulary, model.shape.width});
  model.stored_dtype =
      embedding.dtype == "F32" ? "f32" : (embedding.dtype == "F16" ? "f16" : "bf16");
  names.refuse_unused("lm_head.");
}

}  // namespace

Model open_checkpoint(Folder& folder, const Shape& shape) {
  const bool is_gpt2 = shape.architecture == "gpt2";
  Names names(folder);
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
  return model;
}

}  // namespace dtrans::model
