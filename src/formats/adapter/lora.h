// A LoRA adapter as PEFT saves it, merged into its base as that is read.
#pragma once

#include <memory>

#include "base/support/folder.h"
#include "formats/adapter/lora_config.h"
#include "formats/model/checkpoint.h"

namespace dtrans::adapter {

class Lora {
 public:
  /// Reads the config, and no weights.
  explicit Lora(std::shared_ptr<Folder> folder);

  [[nodiscard]] Folder& folder() const { return *folder_; }

  /// The model that it was trained on, and that model's revision if the config names one.
  [[nodiscard]] std::string base_name() const {
    return json_["base_model_name_or_path"].string_or("");
  }
  [[nodiscard]] std::string base_revision() const { return json_["revision"].string_or(""); }

  /// Serves as a model::Amend. Throws if any of the adapter's tensors has no place in the base.
  void merge_into(model::StoredTensors& base, model::Spec& spec);

  /// The files that have been read.
  [[nodiscard]] const std::vector<std::shared_ptr<const File>>& files() const { return files_; }

 private:
  std::shared_ptr<Folder> folder_;
  std::vector<std::shared_ptr<const File>> files_;
  Json json_;
  LoraConfig config_;
};

}  // namespace dtrans::adapter
