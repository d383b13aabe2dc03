// PEFT's adapter_config.json.
#pragma once

#include <string>
#include <vector>

#include "base/support/json.h"
#include "formats/tokenizer/pattern.h"

namespace dtrans::adapter {

inline constexpr const char* kConfigName = "adapter_config.json";

class LoraConfig {
 public:
  /// Refuses, by name, any other kind of adapter, and any variant of LoRA that we lack.
  explicit LoraConfig(const Json& config);

  /// What B·A is multiplied by. `module` is a name such as "model.layers.0.mlp.up_proj".
  [[nodiscard]] float scale_of(const std::string& module, std::size_t rank) const;

  [[nodiscard]] bool uses_dora() const { return uses_dora_; }

 private:
  double alpha_;
  std::vector<std::pair<tokenizer::Pattern, double>> alpha_patterns_;
  bool uses_rslora_;
  bool uses_dora_;
};

}  // namespace dtrans::adapter
