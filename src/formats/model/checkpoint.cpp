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

// A tied matrix is saved under either of its names, or under both; and two may differ.
void open_embedding_and_head(TensorList& names, const std::string& embedding_name, Model& model) {
  const std::string head_name = "lm_head.weight";
  const bool tied = model.spec.tied_head;
  const bool only_head = tied && !names.has(embedding_name) && names.has(head_name);
  const StoredTensor& embedding = names.stored(only_head ? head_name : embedding_name);
  const StoredTensor& head = tied && !names.has(head_name) ? embedding : names.stored(head_name);

  model.token_embedding = embedding.as_tensor({model.spec.vocabulary, model.spec.width});
  model.spec.tied_head = &head == &embedding;
  model.head.weight = head.as_tensor({model.spec.vocabulary, model.spec.width});
  names.refuse_unused("lm_head.");
}

Permutation halves_interleaved(std::size_t head_size) {
  return [head_size](std::size_t output) {
    const std::size_t within = output % head_size;
    return output - within + within / 2 + within % 2 * (head_size / 2);
  };
}

}  // namespace

Affine with_neighbouring_pairs(const Affine& affine, std::size_t head_size) {
  return {permuted_rows(affine.weight, halves_interleaved(head_size)),
          affine.bias.is_present() ? with_neighbouring_pairs(affine.bias, head_size) : Tensor{}};
}

Tensor with_neighbouring_pairs(const Tensor& vector, std::size_t head_size) {
  return permuted_columns(vector, halves_interleaved(head_size));
}

Model open_checkpoint(Folder& folder, const Spec& spec, const CheckpointNames& family) {
  TensorList names = list_tensors(folder);
  Model model;
  model.spec = spec;
  open_embedding_and_head(names, family.token_embedding, model);
  if (spec.learned_positions) {
    model.position_embedding =
        names.stored(family.position_embedding).as_tensor({spec.context, spec.width});
  }
  for (const LayerSpec& layer : spec.layers) {
    const std::string prefix = fmt::format("{}.{}.", family.layers, model.layers.size());
    model.layers.push_back(family.open_layer({names, prefix, spec, layer}));
    names.refuse_unused(prefix);
  }
  model.final_norm = open_norm(names, family.final_norm, spec);
  names.describe_in(model, family.typical_matrix);
  model.identity += File(folder.require("config.json")).identity();
  return model;
}

}  // namespace dtrans::model
