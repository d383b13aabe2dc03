#include "formats/adapter/lora.h"

#include <algorithm>
#include <array>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"
#include "formats/adapter/merge.h"
#include "formats/model/safetensors.h"

namespace dtrans::adapter {
namespace {

using model::StoredTensor;
using model::StoredTensors;
using model::Tensor;

constexpr const char* kWeightsName = "adapter_model.safetensors";
constexpr std::size_t kLargestRank = 4096;

// The adapter's tensors for one module of the base.
struct Module {
  std::optional<StoredTensor> a, b, b_bias, magnitude;
  StoredTensor any;  // Any one of those tensors, to name in messages.
  bool is_embedding = false;
};

// Returns false if `name` is none of LoRA's own tensors.
bool sort_into(std::map<std::string, Module>& modules, const std::string& name,
               const StoredTensor& tensor) {
  using Part = std::pair<std::string_view, std::optional<StoredTensor> Module::*>;
  constexpr auto kParts = std::to_array<Part>({
      {".lora_A.weight", &Module::a},
      {".lora_B.weight", &Module::b},
      {".lora_B.bias", &Module::b_bias},
      {".lora_embedding_A", &Module::a},
      {".lora_embedding_B", &Module::b},
      {".lora_magnitude_vector", &Module::magnitude},
      {".lora_magnitude_vector.weight", &Module::magnitude},
  });
  for (const auto& [suffix, part] : kParts) {
    if (!name.ends_with(suffix)) continue;
    Module& module = modules[name.substr(0, name.size() - suffix.size())];
    module.*part = module.any = tensor;
    module.is_embedding |= suffix.starts_with(".lora_embedding");
    return true;
  }
  return false;
}

class Merger {
 public:
  Merger(StoredTensors& base, model::Spec& spec, const LoraConfig& config)
      : base_(base), spec_(spec), config_(config) {
    // A tied head is listed under two names, with the one name that it has in its file.
    if (spec.tied_head) tied_name_ = base.at(model::kHeadName).name;
  }

  // PEFT saves whole the modules and the biases that were trained whole, and embeddings that it
  // wrapped, under the name `base_layer`.
  void replace(const std::string& name, const StoredTensor& tensor) {
    const std::string plain = replace_all(name, ".base_layer.", ".");
    StoredTensor& target = find(plain, tensor);
    if (target.name == tied_name_) spec_.tied_head = false;
    if (plain == model::kHeadName && tensor.dimensions.size() == 2) resize(tensor);
    target = tensor;
  }

  void merge(const std::string& name, const Module& module) {
    const StoredTensor& any = module.any;
    if (!module.a || !module.b || module.magnitude.has_value() != config_.uses_dora())
      fail(ErrorKind::bad_input, "{} lacks its partners, or goes against use_dora", any.describe());
    const std::size_t rank = module.a->dimensions.empty() ? 0 : module.a->dimensions.front();
    if (rank == 0 || rank > kLargestRank)
      fail(ErrorKind::limit, "{} must have a rank from 1 to {}", any.describe(), kLargestRank);
    const float scale = config_.scale_of(name, rank);

    // An embedding, and GPT-2's Conv1D, are stored as [inputs, outputs].
    StoredTensor& weight = find(name + ".weight", any);
    const bool is_transposed =
        module.is_embedding || (spec_.architecture == "gpt2" && name != "lm_head");
    if (weight.name == tied_name_) spec_.tied_head = false;
    weight.merge = [module, rank, scale, is_transposed](const Tensor& stored) {
      const Tensor base = is_transposed ? transposed(stored) : stored;
      Tensor merged = with_low_rank(base, module.b->as_tensor({base.rows, rank}),
                                    module.a->as_tensor({rank, base.columns}), scale);
      if (module.magnitude)
        merged = with_row_lengths(merged, module.magnitude->as_tensor({base.rows}));
      return is_transposed ? transposed(merged) : merged;
    };
    if (!module.b_bias) return;
    find(name + ".bias", *module.b_bias).merge = [bias = *module.b_bias,
                                                  scale](const Tensor& stored) {
      return with_added(stored, bias.as_tensor({stored.columns}), scale);
    };
  }

 private:
  StoredTensor& find(const std::string& name, const StoredTensor& wanting) {
    const auto found = base_.find(std::string(model::without_model_prefix(name)));
    if (found != base_.end()) return found->second;
    fail(ErrorKind::bad_input,
         "{} is for {}, which the base model lacks: the adapter is another model's, or of a kind "
         "that dtrans does not support",
         wanting.describe(), quote(name));
  }

  // The adapter's table has more rows than the base's if tokens were added for the training.
  void resize(const StoredTensor& table) {
    if (table.dimensions.front() == 0 || table.dimensions.front() > model::kLargestVocabulary)
      fail(ErrorKind::limit, "{} must have 1 to {} rows", table.describe(),
           model::kLargestVocabulary);
    spec_.vocabulary = table.dimensions.front();
  }

  StoredTensors& base_;
  model::Spec& spec_;
  const LoraConfig& config_;
  std::optional<std::string> tied_name_;
};

}  // namespace

Lora::Lora(std::shared_ptr<Folder> folder)
    : folder_(std::move(folder)),
      files_{std::make_shared<const File>(folder_->require(kConfigName))},
      json_(Json::read(files_.front()->path())),
      config_(json_) {}

void Lora::merge_into(StoredTensors& base, model::Spec& spec) {
  const auto file = folder_->find(kWeightsName);
  if (!file) {
    fail(ErrorKind::not_found,
         "there is no {} in {}. If the weights are an adapter_model.bin, save them as safetensors.",
         kWeightsName, folder_->describe());
  }
  const StoredTensors tensors = model::open_safetensors(*file);
  if (tensors.empty()) fail(ErrorKind::bad_input, "{} holds no tensors", quote_path(*file));
  files_.push_back(tensors.begin()->second.file);

  Merger merger(base, spec, config_);
  std::map<std::string, Module> modules;
  for (const auto& [saved_name, tensor] : tensors) {
    constexpr std::string_view kWrapper = "base_model.model.";
    const std::string name =
        saved_name.substr(saved_name.starts_with(kWrapper) ? kWrapper.size() : 0);
    if (!sort_into(modules, name, tensor)) merger.replace(name, tensor);
  }
  for (const auto& [name, module] : modules) merger.merge(name, module);
}

}  // namespace dtrans::adapter
